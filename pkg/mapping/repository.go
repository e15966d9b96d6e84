package mapping

import (
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/document"
)

// Red Hat's registries are views of organisations on Quay.
var redHatRegistries = []struct{ public, quay, access string }{
	{"registry.redhat.io/", "quay.io/redhat-prod/", "registry.access.redhat.com/"},
	{"registry.stage.redhat.io/", "quay.io/redhat-pending/", "registry.access.stage.redhat.com/"},
	{"flatpaks.registry.redhat.io/", "quay.io/rh-flatpaks-prod/", ""},
	{"flatpaks.registry.stage.redhat.io/", "quay.io/rh-flatpaks-stage/", ""},
}

// translate gives a repository on one of those all of its names.
func translate(url string, fields document.Object) {
	for _, r := range redHatRegistries {
		rest, ok := strings.CutPrefix(url, r.public)
		if !ok {
			rest, ok = strings.CutPrefix(url, r.quay)
		}
		if !ok {
			continue
		}
		path := strings.ReplaceAll(rest, "----", "/")
		fields["url"], fields["rh-registry-repo"], fields["registry-access-repo"] = r.quay+strings.ReplaceAll(rest, "/", "----"), r.public+path, ""
		if r.access != "" {
			fields["registry-access-repo"] = r.access + path
		}
	}
}
