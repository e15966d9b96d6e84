package changelog

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/scrub"

	"k8s.io/apimachinery/pkg/util/validation"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// ReferencesPath is where oc looks, in an image's last layer and no other.
const ReferencesPath = "release-manifests/image-references"

// ErrNoReferences matches an image from which oc could make no changelog.
var ErrNoReferences = errors.New("no changelog")

// Point is one commit of one repository.
type Point struct{ Repository, Commit string }

// references is the part of an ImageStream that oc reads.
type references struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Metadata   struct {
		Name    string    `json:"name"`
		Created time.Time `json:"creationTimestamp"`
	} `json:"metadata"`
	Spec struct {
		Tags []referencesTag `json:"tags"`
	} `json:"spec"`
}

type referencesTag struct {
	Name        string `json:"name"`
	Annotations struct {
		Repository string `json:"io.openshift.build.source-location"`
		Commit     string `json:"io.openshift.build.commit.id"`
	} `json:"annotations"`
	From struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"from"`
}

// References renders the file for the image of a component, built from a commit of the given time. It is JSON, so a
// commit of digits alone stays text. image must differ from commit to commit, or oc sees no change.
func References(component, image string, at Point, committed time.Time) ([]byte, error) {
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
	tag := referencesTag{Name: component}
	tag.Annotations.Repository = gitsource.Canonical(at.Repository)
	tag.Annotations.Commit = at.Commit
	tag.From.Kind = "DockerImage"
	tag.From.Name = image

	file := references{Kind: "ImageStream", APIVersion: "image.openshift.io/v1"}
	file.Metadata.Name = component + "-" + at.Commit[:10]
	file.Metadata.Created = committed.UTC().Truncate(time.Second)
	file.Spec.Tags = []referencesTag{tag}
	return json.Marshal(file)
}

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" {
		return false
	}
	return address.Scheme == "https" || address.Scheme == "http"
}

// parseReferences returns at least one point, or an error that matches ErrNoReferences.
func parseReferences(text []byte) ([]Point, error) {
	var file references
	asJSON, err := kyaml.YAMLToJSON(text)
	if err == nil {
		err = document.Decode(asJSON, &file)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s is unreadable: %w", ErrNoReferences, ReferencesPath, err)
	}
	var points []Point
	for _, tag := range file.Spec.Tags {
		point := Point{Repository: scrub.Text(tag.Annotations.Repository), Commit: tag.Annotations.Commit}
		if point.Repository != "" && point.Commit != "" && tag.From.Name != "" {
			points = append(points, point)
		}
	}
	if len(points) == 0 || file.Kind != "ImageStream" || file.APIVersion != "image.openshift.io/v1" {
		return nil, fmt.Errorf("%w: %s is not an ImageStream whose tag has from, a source-location and a commit.id",
			ErrNoReferences, ReferencesPath)
	}
	return points, nil
}
