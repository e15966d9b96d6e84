package nightly

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/scrub"
)

// ReferencesPath is where oc looks, in an image's last layer and no other.
const ReferencesPath = "release-manifests/image-references"

// ErrNoReferences matches an image from which oc could make no changelog.
var ErrNoReferences = errors.New("no changelog")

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

// EncodeReferences renders the file, with no check of its arguments: see changelog.References. It is JSON, so a commit
// of digits alone stays text.
func EncodeReferences(component, image string, at Source, committed time.Time) ([]byte, error) {
	tag := referencesTag{Name: component}
	tag.Annotations.Repository = at.Repository
	tag.Annotations.Commit = at.Commit
	tag.From.Kind = "DockerImage"
	tag.From.Name = image

	file := references{Kind: "ImageStream", APIVersion: "image.openshift.io/v1"}
	file.Metadata.Name = fmt.Sprintf("%s-%.10s", component, at.Commit)
	file.Metadata.Created = committed.UTC().Truncate(time.Second)
	file.Spec.Tags = []referencesTag{tag}
	return json.Marshal(file)
}

// parseReferences returns at least one source, or an error that matches ErrNoReferences.
func parseReferences(text []byte) ([]Source, error) {
	var file references
	asJSON, err := kyaml.YAMLToJSON(text)
	if err == nil {
		err = document.Decode(asJSON, &file)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s is unreadable: %w", ErrNoReferences, ReferencesPath, err)
	}
	var sources []Source
	for _, tag := range file.Spec.Tags {
		source := Source{Repository: scrub.Text(tag.Annotations.Repository), Commit: tag.Annotations.Commit}
		if source.Repository != "" && source.Commit != "" && tag.From.Name != "" {
			sources = append(sources, source)
		}
	}
	if len(sources) == 0 || file.Kind != "ImageStream" || file.APIVersion != "image.openshift.io/v1" {
		return nil, fmt.Errorf("%w: %s is not an ImageStream whose tag has from, a source-location and a commit.id",
			ErrNoReferences, ReferencesPath)
	}
	return sources, nil
}
