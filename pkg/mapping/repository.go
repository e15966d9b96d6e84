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

// addRedHatNames gives a repository on one of those registries all of its names. Any other stays as it is.
func addRedHatNames(url string, fields document.Object) {
	for _, r := range redHatRegistries {
		name, ok := strings.CutPrefix(url, r.public)
		if !ok {
			name, ok = strings.CutPrefix(url, r.quay)
		}
		if !ok {
			continue
		}
		// On Quay, four dashes stand for each slash of the public name.
		publicName := strings.ReplaceAll(name, "----", "/")
		fields["url"] = r.quay + strings.ReplaceAll(name, "/", "----")
		fields["rh-registry-repo"] = r.public + publicName
		fields["registry-access-repo"] = ""
		if r.access != "" {
			fields["registry-access-repo"] = r.access + publicName
		}
	}
}
