package mapping

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/registry"
)

// inspect returns the component's image. It asks the registry only once.
func (c *component) inspect(ctx context.Context) (*registry.Image, error) {
	if c.image != nil {
		return c.image, nil
	}
	if c.Registry == nil {
		return nil, errors.New("its image must be inspected, and the Mapper has no Registry")
	}
	ref, err := name.NewDigest(c.spec.ContainerImage)
	if err != nil {
		return nil, c.inspectionFailed(err)
	}
	image, err := c.Registry.Inspect(ctx, ref)
	if err != nil {
		return nil, c.inspectionFailed(err)
	}
	c.image = image
	return image, nil
}

// inspectionFailed adds the words that Konflux's task uses.
func (c *component) inspectionFailed(err error) error {
	if errors.Is(err, registry.ErrNoPlatform) {
		return reason.BadImage.Errorf(c.spec.Name,
			"No architectures were discovered for component %s: %w", c.spec.Name, err)
	}
	return reason.BadImage.Errorf(c.spec.Name, "get-image-architectures failed for %s: %w", c.spec.ContainerImage, err)
}

// imageMetadata is what Konflux's task records of an image.
type imageMetadata struct {
	Env         []string              `json:"env_variables,omitempty"`
	Annotations []registry.Annotation `json:"annotations,omitempty"`
	Labels      []registry.Annotation `json:"labels,omitempty"`
	MediaType   string                `json:"media_type,omitempty"`
}

func (c *component) addMetadata(ctx context.Context) error {
	image, err := c.inspect(ctx)
	if err != nil {
		return err
	}
	found := imageMetadata{Env: image.Env, Annotations: image.Annotations, MediaType: image.ConfigType}
	for _, name := range slices.Sorted(maps.Keys(image.Labels)) {
		found.Labels = append(found.Labels, registry.Annotation{Name: name, Value: image.Labels[name]})
	}
	// Kept as JSON text, the labels of thousands of images take a fraction of the memory.
	encoded, err := json.Marshal(found)
	if err != nil {
		return err
	}
	metadata := document.Object{}
	for key, value := range gjson.ParseBytes(encoded).ForEach {
		metadata[key.Str] = json.RawMessage(value.Raw)
	}
	c.fields["metadata"] = document.Overlay(c.fields["metadata"], metadata)
	return nil
}

// annotation returns the value of an image's annotation, or "".
func annotation(image *registry.Image, name string) string {
	for _, a := range image.Annotations {
		if a.Name == name {
			return a.Value
		}
	}
	return ""
}

// timestamp returns the image's build date in the component's format, or "" if it has none.
func (c *component) timestamp(ctx context.Context) (string, error) {
	image, err := c.inspect(ctx)
	if err != nil {
		return "", err
	}
	date := image.Labels["build-date"]
	if !types.MediaType(image.ConfigType).IsConfig() {
		date = annotation(image, "org.opencontainers.image.created")
	}
	built := image.Created
	if date != "" {
		built, err = parseDate(date)
		if err != nil {
			return "", err
		}
	}
	if built.IsZero() {
		return "", nil
	}
	return c.format(built)
}

func (c *component) format(at time.Time) (string, error) {
	return formatDate(cmp.Or(c.spec.TimestampFormat, c.defaults.TimestampFormat, "%s"), at)
}
