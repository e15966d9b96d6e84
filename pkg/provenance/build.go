package provenance

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/gitsource"
)

// Build says where a component's images may come from.
type Build struct {
	Component string `json:"component"`
	// Image is an image repository, with no tag or digest.
	Image      string `json:"image"`
	Repository string `json:"repository"`
	// Refs are branches, or full refs such as refs/tags/v1.0. In either, * stands for any text without a slash.
	Refs []string `json:"refs"`
}

func buildsByComponent(list []Build) (map[string]Build, error) {
	builds := map[string]Build{}
	for i, build := range list {
		if err := build.Check(); err != nil {
			return nil, fmt.Errorf("entry %d of builds %w", i+1, err)
		}
		if _, twice := builds[build.Component]; twice {
			return nil, fmt.Errorf("builds has two entries for %s: keep one", build.Component)
		}
		builds[build.Component] = build
	}
	return builds, nil
}

// Check refuses a build that no image could match. Its error reads on from the name of the entry.
func (b Build) Check() error {
	if b.Component == "" || b.Image == "" || b.Repository == "" || len(b.Refs) == 0 {
		return errors.New("must have all of component, image, repository and refs")
	}
	if _, err := name.NewRepository(b.Image, name.StrictValidation); err != nil {
		return fmt.Errorf("has the image %q: give registry/repository, with no tag or digest", b.Image)
	}
	if !strings.Contains(b.Repository, "://") && !path.IsAbs(b.Repository) {
		return fmt.Errorf("has the repository %q: give its https URL", b.repository())
	}
	for _, pattern := range b.Refs {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" || strings.Contains(pattern, " ") {
			return fmt.Errorf("has the ref %q: give a branch, or a pattern such as refs/tags/v1.*", pattern)
		}
	}
	return nil
}

// hasImage reports whether image, with or without a tag or a digest, is in the build's image repository.
func (b Build) hasImage(image string) bool {
	ref, err := name.ParseReference(image)
	wanted, _ := name.NewRepository(b.Image) // Check has read it.
	return err == nil && ref.Context().Name() == wanted.Name()
}

// hasRepository reports whether url is the build's git repository. Forges ignore case.
func (b Build) hasRepository(url string) bool {
	return strings.EqualFold(plainURL(url), b.repository())
}

// plainURL takes off what Chains adds to a git URL: git+ in front and .git behind, even behind a slash.
func plainURL(url string) string {
	return strings.TrimRight(gitsource.Canonical(strings.TrimPrefix(url, "git+")), "/")
}

// repository returns the URL without its login.
func (b Build) repository() string { return gitsource.Canonical(b.Repository) }

func (b Build) allows(ref string) bool {
	return !isMergeQueue(ref) && slices.ContainsFunc(b.Refs, func(pattern string) bool {
		matches, _ := path.Match(fullRef(pattern), fullRef(ref))
		return matches
	})
}

// A merge queue's build is a push, of a commit that may never be merged.
func isMergeQueue(ref string) bool {
	return strings.HasPrefix(fullRef(ref), "refs/heads/gh-readonly-queue/")
}

func fullRef(ref string) string {
	if strings.HasPrefix(ref, "refs/") {
		return ref
	}
	return "refs/heads/" + ref
}
