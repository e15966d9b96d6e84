package mapping

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/registry"
)

// Replacement text is scanned again, so a label that refers to itself would never finish.
const (
	maxReplacements = 100
	maxExpanded     = 4096
)

var (
	reference = regexp.MustCompile(`\{\{\s*([\w.-]+)\s*\}\}`)
	validTag  = regexp.MustCompile(`^[\w.-]+$`)
)

func checkTag(tag string) error {
	if !validTag.MatchString(tag) {
		return fmt.Errorf("Invalid tag format: %s", tag)
	}
	return nil
}

// expand fills in a template. repository is empty where an incrementer has no meaning.
func (c *component) expand(ctx context.Context, template, repository string) (string, error) {
	text := template
	for range maxReplacements {
		at := reference.FindStringSubmatchIndex(text)
		if at == nil {
			return text, checkTag(text)
		}
		before, variable, after := text[:at[0]], text[at[2]:at[3]], text[at[1]:]
		if repository != "" && (variable == "incrementer" || variable == "component-incrementer") {
			// As in Konflux, what follows joins the prefix, and is not expanded.
			next, err := c.increment(ctx, variable, repository, before+after)
			text = before + strconv.Itoa(next) + after
			return text, cmp.Or(err, checkTag(text))
		}
		value, err := c.variable(ctx, variable)
		if err != nil {
			return "", err
		} else if value == "" {
			return "", fmt.Errorf("Substitution variable unknown or empty: %s", variable)
		}
		if text = before + value + after; len(text) > maxExpanded {
			break
		}
	}
	return "", fmt.Errorf("the template %q does not end within %d replacements and %d characters: does a label refer to itself?", template, maxReplacements, maxExpanded)
}

func (c *component) variable(ctx context.Context, variable string) (string, error) {
	switch revision := strings.TrimSpace(c.spec.Source.Git.Revision); variable {
	case "git_sha", "git_short_sha":
		if revision == "" {
			return "", fmt.Errorf("Substitution variable unknown or empty: %s (there is no source.git.revision)", variable)
		} else if variable == "git_short_sha" {
			return revision[:min(len(revision), 7)], nil
		}
		return revision, nil
	case "digest_sha":
		return c.spec.ContainerImage[strings.LastIndex(c.spec.ContainerImage, ":")+1:], nil
	case "release_timestamp":
		return c.format(c.now)
	case "timestamp":
		return c.timestamp(ctx)
	}
	label, isLabel := strings.CutPrefix(variable, "labels.")
	if !isLabel && variable != "oci_version" {
		return "", nil
	}
	image, err := c.inspect(ctx)
	if err != nil {
		return "", err
	} else if isLabel {
		return image.Labels[label], nil
	}
	const key = "org.opencontainers.image.version"
	return strings.ReplaceAll(cmp.Or(annotation(image, key), image.Labels[key], "unknown"), "+", "_"), nil
}

func (c *component) increment(ctx context.Context, variable, repository, prefix string) (int, error) {
	if variable == "incrementer" {
		highest, err := c.highest(ctx, repository, prefix)
		return highest + 1, err
	}
	if c.counters[prefix] == 0 {
		for _, each := range c.spec.Repositories {
			highest, err := c.highest(ctx, each.URL, prefix)
			if err != nil {
				return 0, err
			}
			c.counters[prefix] = max(c.counters[prefix], highest+1)
		}
	}
	return c.counters[prefix], nil
}

// highest looks among the tags that are prefix and at most six digits. A longer number is probably a timestamp.
func (c *component) highest(ctx context.Context, repository, prefix string) (highest int, err error) {
	tags, listed := c.listings[repository]
	if !listed {
		repo, err := name.NewRepository(repository, name.StrictValidation)
		if err == nil && c.Registry == nil {
			err = errors.New("the Mapper has no Registry")
		} else if err == nil {
			tags, err = c.Registry.Tags(ctx, repo)
		}
		// A repository does not exist before its first release.
		if err != nil && !errors.Is(err, registry.ErrNotFound) {
			return 0, fmt.Errorf("list-tags failed for %s: %w", repository, err)
		}
		c.listings[repository] = tags
	}
	for _, tag := range tags {
		if digits, ok := strings.CutPrefix(tag, prefix); ok && len(digits) <= 6 {
			number, _ := strconv.ParseUint(digits, 10, 32)
			highest = max(highest, int(number))
		}
	}
	return highest, nil
}
