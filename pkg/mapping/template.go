package mapping

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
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
		before, after := text[:at[0]], text[at[1]:]
		variable := text[at[2]:at[3]]
		if repository != "" && (variable == "incrementer" || variable == "component-incrementer") {
			// As in Konflux, what follows joins the prefix, and is not expanded.
			number, err := c.nextNumber(ctx, variable, repository, before+after)
			if err != nil {
				return "", err
			}
			text = before + strconv.Itoa(number) + after
			return text, checkTag(text)
		}
		value, err := c.variable(ctx, variable)
		if err != nil {
			return "", err
		}
		if value == "" {
			return "", fmt.Errorf("Substitution variable unknown or empty: %s", variable)
		}
		text = before + value + after
		if len(text) > maxExpanded {
			break
		}
	}
	return "", fmt.Errorf("the template %q does not end within %d replacements and %d characters: "+
		"does a label refer to itself?", template, maxReplacements, maxExpanded)
}

// variable returns the value of a template's variable, or "" if there is no such variable.
func (c *component) variable(ctx context.Context, variable string) (string, error) {
	if label, isLabel := strings.CutPrefix(variable, "labels."); isLabel {
		image, err := c.inspect(ctx)
		if err != nil {
			return "", err
		}
		return image.Labels[label], nil
	}
	switch variable {
	case "git_sha", "git_short_sha":
		return c.revision(variable)
	case "digest_sha":
		image := c.spec.ContainerImage
		return image[strings.LastIndex(image, ":")+1:], nil
	case "release_timestamp":
		return c.format(c.now)
	case "timestamp":
		return c.timestamp(ctx)
	case "oci_version":
		return c.ociVersion(ctx)
	}
	return "", nil
}

// revision returns the value of git_sha or git_short_sha.
func (c *component) revision(variable string) (string, error) {
	const shortLength = 7
	revision := strings.TrimSpace(c.spec.Source.Git.Revision)
	if revision == "" {
		return "", fmt.Errorf("Substitution variable unknown or empty: %s (there is no source.git.revision)", variable)
	}
	if variable == "git_short_sha" && len(revision) > shortLength {
		return revision[:shortLength], nil
	}
	return revision, nil
}

func (c *component) ociVersion(ctx context.Context) (string, error) {
	const key = "org.opencontainers.image.version"
	image, err := c.inspect(ctx)
	if err != nil {
		return "", err
	}
	version := cmp.Or(annotation(image, key), image.Labels[key], "unknown")
	return strings.ReplaceAll(version, "+", "_"), nil // A tag cannot hold a +.
}
