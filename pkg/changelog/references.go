package changelog

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// References renders the file from which oc makes a changelog, for a component's image that was built from a commit of
// the given time. image must differ from commit to commit, or oc sees no change.
func References(component, image string, at nightly.Source, committed time.Time) ([]byte, error) {
	source := snapshot.Source{Git: snapshot.Git{URL: at.Repository, Revision: at.Commit}}
	if _, err := (snapshot.Component{Name: component, Source: source}).Commit(); err != nil {
		return nil, err
	}
	if !isWebAddress(at.Repository) {
		return nil, errors.New("the repository must be an https URL, since the release controller clones it")
	}
	if len(validation.IsDNS1123Subdomain(component)) > 0 {
		return nil, fmt.Errorf("the component is %q, and must be a name of lower-case letters, digits, dashes and dots",
			component)
	}
	if _, err := registry.ParseReference(image); err != nil {
		return nil, err
	}
	at.Repository = gitsource.Canonical(at.Repository)
	return nightly.EncodeReferences(component, image, at, committed)
}

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" {
		return false
	}
	return address.Scheme == "https" || address.Scheme == "http"
}
