package mapping

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/registry"
)

// A longer number is probably a timestamp.
const maxCounterDigits = 6

// nextNumber returns one more than the highest number that follows prefix in a tag. The variable incrementer looks in
// the one repository, and component-incrementer in all those of the component.
func (c *component) nextNumber(ctx context.Context, variable, repository, prefix string) (int, error) {
	repositories := []string{repository}
	if variable == "component-incrementer" {
		repositories = nil
		for _, each := range c.spec.Repositories {
			repositories = append(repositories, each.URL)
		}
	}
	highest := 0
	for _, url := range repositories {
		tags, err := c.listTags(ctx, url)
		if err != nil {
			return 0, fmt.Errorf("list-tags failed for %s: %w", url, err)
		}
		highest = max(highest, highestNumber(tags, prefix))
	}
	return highest + 1, nil
}

func highestNumber(tags []string, prefix string) (highest int) {
	for _, tag := range tags {
		digits, ok := strings.CutPrefix(tag, prefix)
		if !ok || len(digits) > maxCounterDigits {
			continue
		}
		if number, err := strconv.ParseUint(digits, 10, 32); err == nil {
			highest = max(highest, int(number))
		}
	}
	return highest
}

// listTags returns a repository's tags. It asks the registry only once, so every template sees the same ones.
func (c *component) listTags(ctx context.Context, repository string) ([]string, error) {
	if tags, listed := c.repositoryTags[repository]; listed {
		return tags, nil
	}
	repo, err := name.NewRepository(repository, name.StrictValidation)
	if err != nil {
		return nil, err
	}
	if c.Registry == nil {
		return nil, errors.New("the Mapper has no Registry")
	}
	tags, err := c.Registry.Tags(ctx, repo)
	switch {
	case errors.Is(err, registry.ErrNotFound):
		// A repository does not exist before its first release.
	case errors.Is(err, registry.ErrDenied):
		// Quay answers so for a repository that does not exist. But if it does, starting at 1 would repoint a tag.
		return nil, reason.Forbidden.Errorf(repo.RegistryStr(),
			"%w; either the repository does not exist, so correct its mistyped name or create it "+
				"first, or credentials for it are missing", err)
	case err != nil:
		return nil, err
	}
	c.repositoryTags[repository] = tags
	return tags, nil
}
