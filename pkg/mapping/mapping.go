// Package mapping applies an admission's mapping to a Snapshot: it keeps the components that both name, and merges
// what the mapping says of each into it.
package mapping

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/logs"
)

// ErrNoMapping says that the data has no mapping. Konflux then leaves the Snapshot as it is.
var ErrNoMapping = errors.New("Data file contains no mapping key.")

// Mapper applies mappings.
type Mapper struct {
	// FailOnEmpty refuses a result without components.
	FailOnEmpty bool
	// Strict refuses a mapping entry that matches no component.
	Strict bool
	Log    logrus.FieldLogger
}

// Apply takes a Snapshot's spec and the merged data, as JSON, and returns the mapped spec.
func (m Mapper) Apply(ctx context.Context, snapshotSpec, data []byte) ([]byte, error) {
	m.Log = logs.OrDiscard(m.Log)
	spec, err := document.Parse(snapshotSpec)
	if err != nil {
		return nil, fmt.Errorf("reading the snapshot: %w", err)
	}
	mapping, err := readMapping(data)
	if err != nil {
		return nil, err
	}
	components, err := m.intersect(spec["components"], mapping["components"])
	if err != nil {
		return nil, err
	}
	for _, c := range components {
		if err := m.check(c); err != nil {
			return nil, err
		}
	}
	spec["components"] = components
	return document.Encode(spec)
}

func readMapping(data []byte) (document.Object, error) {
	all, err := document.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("reading the data: %w", err)
	}
	switch mapping := all["mapping"].(type) {
	case nil:
		return nil, ErrNoMapping
	case document.Object:
		return mapping, nil
	default:
		return nil, fmt.Errorf("the data's mapping must be an object, not %s", document.Describe(mapping))
	}
}

var pinnedImage = regexp.MustCompile(`^.+@sha256:[0-9a-f]+$`)

func (m Mapper) check(c document.Object) error {
	if image, _ := c["containerImage"].(string); !pinnedImage.MatchString(image) {
		return fmt.Errorf("Component %s contains an invalid containerImage value. sha reference is required: %s", c["name"], image)
	}
	if destination, ok := c["destination-imagestream"]; ok {
		m.Log.Infof("Component %s goes to imagestream %v", c["name"], destination)
	} else {
		m.Log.Infof("Component %s is kept, with no destination-imagestream", c["name"])
	}
	return nil
}
