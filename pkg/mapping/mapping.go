// Package mapping applies an admission's mapping to a Snapshot: it keeps the components that both name, merges
// what the mapping says of each into it, and expands their tag templates as Konflux's apply-mapping does.
package mapping

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/registry"
)

// ErrNoMapping says that the data has no mapping. Konflux then leaves the Snapshot as it is.
var ErrNoMapping = errors.New("Data file contains no mapping key.")

// Mapper applies mappings.
type Mapper struct {
	// FailOnEmpty refuses a result without components.
	FailOnEmpty bool
	// Strict refuses every mapping entry that matches no component. Without it, only one with a
	// destination-imagestream is refused, and only if it is a near miss of a component that is not mapped.
	Strict bool
	// InspectImages adds each image's metadata. Without it, Registry is asked only when a template needs it.
	InspectImages bool
	// ImplicitTimestampTag gives every repository the build date as a tag.
	ImplicitTimestampTag bool

	// Registry is required with InspectImages or ImplicitTimestampTag, and by a template that asks about an image or
	// a repository.
	Registry *registry.Client
	// Log may be nil.
	Log logrus.FieldLogger
	// Now is time.Now if nil.
	Now func() time.Time
}

// Apply takes a Snapshot's spec and the merged data, as JSON, and returns the mapped spec.
func (m Mapper) Apply(ctx context.Context, snapshotSpec, data []byte) ([]byte, error) {
	if m.Registry == nil && (m.InspectImages || m.ImplicitTimestampTag) {
		return nil, errors.New("the Mapper has no Registry, which InspectImages and ImplicitTimestampTag need")
	}
	m.Log = jobspec.Logger(m.Log)
	mapped, err := m.apply(ctx, snapshotSpec, data)
	if errors.Is(err, ErrNoMapping) || ctx.Err() != nil {
		return mapped, err
	}
	return mapped, reason.BadMapping.About("", err)
}

func (m Mapper) apply(ctx context.Context, snapshotSpec, data []byte) ([]byte, error) {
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
	if err := m.completeAll(ctx, components, mapping["defaults"]); err != nil {
		return nil, err
	}
	spec["components"] = components
	return document.Encode(spec)
}

// completeAll works in parallel, and reports the first component in order that failed.
func (m Mapper) completeAll(ctx context.Context, components []document.Object, rawDefaults any) error {
	var shared defaults
	if err := document.Convert(rawDefaults, &shared); err != nil {
		return fmt.Errorf("reading mapping.defaults: %w", err)
	}
	object, _ := rawDefaults.(document.Object)
	shared.contentGateway = object["contentGateway"]
	now := time.Now()
	if m.Now != nil {
		now = m.Now()
	}
	positions := make([]int, len(components))
	for i := range positions {
		positions[i] = i
	}
	var failedAt atomic.Pointer[int]
	failures := parallel.Each(positions, registry.Parallelism, func(i int) error {
		if failed := failedAt.Load(); failed != nil && *failed < i {
			return nil // Its error would not be the first.
		}
		c := component{Mapper: &m, fields: components[i], defaults: shared, now: now, repositoryTags: map[string][]string{}}
		if err := c.complete(ctx); err != nil {
			failedAt.CompareAndSwap(nil, &i)
			return inComponent(c.fields, err)
		}
		return nil
	})
	return cmp.Or(append(failures, ctx.Err())...)
}

// inComponent names the component that an error is about.
func inComponent(c document.Object, err error) error {
	return reason.BadMapping.Errorf(fmt.Sprint(c["name"]), "component %s: %w", c["name"], err)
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
		return reason.BadImage.Errorf(fmt.Sprint(c["name"]),
			"Component %s contains an invalid containerImage value. sha reference is required: %s",
			c["name"], image)
	}
	if err := m.checkNightlyKeys(c); err != nil {
		return inComponent(c, err)
	}
	if destination, ok := c[destinationKey]; ok {
		m.Log.Infof("Component %s goes to imagestream %v", c["name"], destination)
	} else {
		m.Log.Infof("Component %s is kept, with no destination-imagestream", c["name"])
	}
	return nil
}
