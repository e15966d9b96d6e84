package mapping

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// A component is one merged component on its way into the mapped snapshot.
type component struct {
	*Mapper
	// fields is what gets written. The rest are views of it.
	fields   document.Object
	spec     componentSpec
	defaults defaults
	now      time.Time

	image *registry.Image
	// counters remembers component-incrementer by prefix, and listings the tags of each repository.
	counters map[string]int
	listings map[string][]string
}

type defaults struct {
	Tags            []string `json:"tags"`
	TimestampFormat string   `json:"timestampFormat"`
	contentGateway  any
}

type componentSpec struct {
	Name            string          `json:"name"`
	ContainerImage  string          `json:"containerImage"`
	Source          snapshot.Source `json:"source"`
	TimestampFormat string          `json:"timestampFormat"`
	ComponentTags   []string        `json:"componentTags"`
	Repositories    []*struct {
		URL  string   `json:"url"`
		Tags []string `json:"tags"`
	} `json:"repositories"`
	Staged struct {
		Files []*struct {
			Filename string `json:"filename"`
		} `json:"files"`
	} `json:"staged"`
}

// complete does for one component all that Konflux's task does after the merge.
func (c *component) complete(ctx context.Context) error {
	if err := document.Convert(c.fields, &c.spec); err != nil {
		return err
	}
	if slices.Contains(c.spec.Repositories, nil) || slices.Contains(c.spec.Staged.Files, nil) {
		return errors.New("its repositories or staged files have an empty item")
	}
	if c.InspectImages {
		if err := c.addMetadata(ctx); err != nil {
			return err
		}
	}
	for i, file := range c.spec.Staged.Files {
		if file.Filename == "" {
			continue
		}
		filename, err := c.expand(ctx, file.Filename, "")
		if err != nil {
			return err
		}
		item(c.fields["staged"].(document.Object)["files"], i)["filename"] = filename
	}
	gateway, _ := document.Merge(c.defaults.contentGateway, c.fields["contentGateway"]).(document.Object)
	if len(gateway) > 0 {
		c.fields["contentGateway"] = gateway
	}
	for i, repository := range c.spec.Repositories {
		tags, err := c.tags(ctx, repository.URL, slices.Concat(c.defaults.Tags, c.spec.ComponentTags, repository.Tags))
		if err != nil {
			return err
		}
		fields := item(c.fields["repositories"], i)
		if len(tags) > 0 {
			fields["tags"] = tags
		}
		translate(repository.URL, fields)
	}
	return nil
}

// item is for a list that has been decoded as one of objects.
func item(list any, i int) document.Object { return list.([]any)[i].(document.Object) }

func (c *component) tags(ctx context.Context, repository string, templates []string) (tags []string, err error) {
	slices.Sort(templates)
	seen := map[string]bool{}
	for _, template := range slices.Compact(templates) {
		tag, err := c.expand(ctx, template, repository)
		if err != nil {
			return nil, err
		}
		if !seen[tag] {
			seen[tag], tags = true, append(tags, tag)
		}
	}
	if !c.ImplicitTimestampTag {
		return tags, nil
	}
	stamp, err := c.timestamp(ctx)
	if err == nil && stamp == "" {
		err = errors.New("addImplicitTimestampTag is true but timestamp is empty (no build-date or Created).")
	} else if err == nil {
		err = checkTag(stamp)
	}
	return slices.Compact(slices.Sorted(slices.Values(append(tags, stamp)))), err
}
