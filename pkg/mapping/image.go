package mapping

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/registry"
)

// inspect asks the registry the first time that it is called.
func (c *component) inspect(ctx context.Context) (*registry.Image, error) {
	if c.image != nil {
		return c.image, nil
	}
	if c.Registry == nil {
		return nil, errors.New("its image must be inspected, and the Mapper has no Registry")
	}
	ref, err := name.NewDigest(c.spec.ContainerImage)
	if err == nil {
		c.image, err = c.Registry.Inspect(ctx, ref)
	}
	if errors.Is(err, registry.ErrNoPlatform) {
		return nil, fmt.Errorf("No architectures were discovered for component %s: %w", c.spec.Name, err)
	} else if err != nil {
		return nil, fmt.Errorf("get-image-architectures failed for %s: %w", c.spec.ContainerImage, err)
	}
	return c.image, nil
}

func (c *component) addMetadata(ctx context.Context) error {
	image, err := c.inspect(ctx)
	if err != nil {
		return err
	}
	var labels []registry.Annotation
	for _, name := range slices.Sorted(maps.Keys(image.Labels)) {
		labels = append(labels, registry.Annotation{Name: name, Value: image.Labels[name]})
	}
	// Encoded now, the labels of thousands of images take a fraction of the memory.
	found, err := json.Marshal(struct {
		Env         []string              `json:"env_variables,omitempty"`
		Annotations []registry.Annotation `json:"annotations,omitempty"`
		Labels      []registry.Annotation `json:"labels,omitempty"`
		MediaType   string                `json:"media_type,omitempty"`
	}{image.Env, image.Annotations, labels, image.ConfigType})
	metadata := document.Object{}
	for key, value := range gjson.ParseBytes(found).ForEach {
		metadata[key.Str] = json.RawMessage(value.Raw)
	}
	c.fields["metadata"] = document.Overlay(c.fields["metadata"], metadata)
	return err
}

func annotation(image *registry.Image, name string) string {
	if i := slices.IndexFunc(image.Annotations, func(a registry.Annotation) bool { return a.Name == name }); i >= 0 {
		return image.Annotations[i].Value
	}
	return ""
}

// timestamp is the image's build date in the component's format, or "" if it has none.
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
		if built, err = parseDate(date); err != nil {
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
