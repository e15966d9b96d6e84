package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// ErrCommitUnknown says that an entry of an image manifest names a commit, and Image.Source has no full commit id to
// put there. EditManifest, Next and NextAddon can return it.
var ErrCommitUnknown = errors.New("the image does not give its commit")

// entryFields are the fields of one entry in an image manifest. Each kind of manifest has a different set of them.
type entryFields map[string]string

func (e entryFields) has(field string) bool {
	_, present := e[field]
	return present
}

// update changes a field only if the entry has it.
func (e entryFields) update(field, value string) {
	if e.has(field) {
		e[field] = value
	}
}

func (e entryFields) pullSpec() string {
	repository := e["image-remote"] + "/" + e["image-name"]
	if digest := e["image-digest"]; digest != "" {
		return repository + "@" + digest
	}
	return repository + ":" + e["image-tag"]
}

// pointedAt returns a copy of the entry that names image and its source.
func (e entryFields) pointedAt(image Image) (entryFields, error) {
	hasVersion := e.has("image-digest") || e.has("image-tag")
	if !e.has("image-remote") || !e.has("image-name") || !hasVersion {
		return nil, errors.New("the entry needs image-remote, image-name, and image-digest or image-tag")
	}
	// Without a digest the name is the entry's identity, so an image of another name has to be copied to this one.
	remote, name := path.Split(image.Repository)
	usesOwnRepository := e.has("image-digest") || (name == e["image-name"] && image.Tag != "")
	usesOwnTag := usesOwnRepository && image.Tag != ""

	commit := image.Source.Commit
	needsCommit := e.has("git-sha256") || e.has("git-revision") || (e.has("image-tag") && !usesOwnTag)
	if needsCommit && !words.IsCommitID(commit) {
		return nil, fmt.Errorf("the entry needs the full commit id of %s, but %w", image, ErrCommitUnknown)
	}

	after := maps.Clone(e)
	after.update("git-sha256", commit)
	after.update("git-revision", commit)
	after.updateGitRepository(gitsource.Canonical(image.Source.Repository))
	after.update("image-digest", image.Digest)
	if usesOwnRepository {
		after.update("image-remote", strings.TrimSuffix(remote, "/"))
		after.update("image-name", name)
	}
	if usesOwnTag {
		after.update("image-tag", image.Tag)
	} else {
		after.update("image-tag", e.tagFor(commit))
	}
	return after, nil
}

func (e entryFields) updateGitRepository(url string) {
	if url == "" {
		return
	}
	if gitsource.Canonical(e["git-url"]) != url {
		e.update("git-url", url)
	}
	owner, name := path.Base(path.Dir(url)), path.Base(url)
	e.update("git-repository", path.Join(owner, name))
}

// tagFor returns the tag that the pipeline gives to a commit's image, which is VERSION-COMMIT.
func (e entryFields) tagFor(commit string) string {
	oldTag, oldCommit := e["image-tag"], e["git-sha256"]
	if oldCommit != "" && strings.Contains(oldTag, oldCommit) {
		return strings.Replace(oldTag, oldCommit, commit, 1)
	}
	versionInTag, _, _ := strings.Cut(oldTag, "-")
	return cmp.Or(e["image-version"], versionInTag) + "-" + commit
}
