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
	// fields is what gets written. spec is the part of it that is read.
	fields   document.Object
	spec     componentSpec
	defaults defaults
	now      time.Time

	// image is nil until it has been inspected.
	image *registry.Image
	// repositoryTags has the tags of each repository that has been listed.
	repositoryTags map[string][]string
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
	if err := c.expandFilenames(ctx); err != nil {
		return err
	}
	gateway, _ := document.Merge(c.defaults.contentGateway, c.fields["contentGateway"]).(document.Object)
	if len(gateway) > 0 {
		c.fields["contentGateway"] = gateway
	}
	return c.completeRepositories(ctx)
}

func (c *component) expandFilenames(ctx context.Context) error {
	for i, file := range c.spec.Staged.Files {
		if file.Filename == "" {
			continue
		}
		filename, err := c.expand(ctx, file.Filename, "")
		if err != nil {
			return err
		}
		staged := c.fields["staged"].(document.Object)
		objectAt(staged["files"], i)["filename"] = filename
	}
	return nil
}

func (c *component) completeRepositories(ctx context.Context) error {
	for i, repository := range c.spec.Repositories {
		templates := slices.Concat(c.defaults.Tags, c.spec.ComponentTags, repository.Tags)
		tags, err := c.tags(ctx, repository.URL, templates)
		if err != nil {
			return err
		}
		fields := objectAt(c.fields["repositories"], i)
		if len(tags) > 0 {
			fields["tags"] = tags
		}
		addRedHatNames(repository.URL, fields)
	}
	return nil
}

// objectAt returns an item of a list. Decoding the spec has shown that it is a list of objects.
func objectAt(list any, i int) document.Object { return list.([]any)[i].(document.Object) }

// tags returns a repository's tags, in Konflux's order: that of the sorted templates.
func (c *component) tags(ctx context.Context, repository string, templates []string) ([]string, error) {
	var tags []string
	seen := map[string]bool{}
	for _, template := range sortedSet(templates) {
		tag, err := c.expand(ctx, template, repository)
		if err != nil {
			return nil, err
		}
		if !seen[tag] {
			seen[tag] = true
			tags = append(tags, tag)
		}
	}
	if !c.ImplicitTimestampTag {
		return tags, nil
	}
	timestamp, err := c.timestamp(ctx)
	if err != nil {
		return nil, err
	}
	if timestamp == "" {
		return nil, errors.New("addImplicitTimestampTag is true but timestamp is empty (no build-date or Created).")
	}
	if err := checkTag(timestamp); err != nil {
		return nil, err
	}
	return sortedSet(append(tags, timestamp)), nil
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
