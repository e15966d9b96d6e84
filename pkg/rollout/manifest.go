package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/registry"
)

var (
	operatorName = regexp.MustCompile(`^hypershift(-rhel\d+)?-operator$`)
	fullCommit   = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// Manifest points HyperShift's entry in an image manifest at image. The file may be a pipeline's manifest.json, one of
// its snapshots, or a bundle's extras. In the first, a tag decides, so images is asked what that tag holds.
func Manifest(ctx context.Context, path string, image Image, images *registry.Client) (*Edit, error) {
	m, err := readManifest(path)
	if err != nil {
		return nil, err
	}
	entry, err := m.point(operatorKey, image)
	if err != nil {
		return nil, err
	}
	edit := &Edit{Replaced: entry.before}
	edit.rewrite(m.file)
	if entry.source != "" && entry.before != entry.after {
		edit.warn("image-remote-src stays %s: change it if the pipeline copies the image from there", entry.source)
	}
	if digestOf(entry.after) != "" {
		return edit, nil
	}
	ref, err := registry.ParseReference(entry.after)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if digest, err := images.Resolve(ctx, ref); err != nil {
		edit.warn("in this manifest the tag decides, and %s was not seen (%v): before merging, run skopeo copy --all docker://%s docker://%[1]s", entry.after, err, image)
	} else if digest.String() != image.Digest {
		return nil, fmt.Errorf("in %s the tag decides, and %s holds %s, not %s: name a tag of the image that you want", path, entry.after, digest, image.Digest)
	}
	return edit, nil
}

type manifest struct {
	*file
	entries []gjson.Result
	splices []splice
}

func readManifest(path string) (*manifest, error) {
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	// Spaces in place of a byte order mark keep the offsets.
	text := strings.TrimPrefix(f.before, bom)
	text = strings.Repeat(" ", len(f.before)-len(text)) + text
	err = json.Unmarshal([]byte(text), new([]json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: it is not JSON: %w", path, 1+strings.Count(text[:syntax.Offset], "\n"), err)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not an image manifest, which is a JSON array", path)
	}
	m := &manifest{file: f}
	for _, entry := range gjson.Parse(text).ForEach {
		m.entries = append(m.entries, entry)
	}
	return m, nil
}

// A move is from one pull spec to another. source is where the entry says that its image is mirrored from.
type move struct{ before, after, source string }

// point changes those fields of one entry that say which image it is and where that came from, and adds none.
func (m *manifest) point(key string, image Image) (move, error) {
	matches := slices.DeleteFunc(slices.Clone(m.entries), func(entry gjson.Result) bool {
		if named := entry.Get("image-key"); named.Exists() {
			return named.Str != key
		}
		return key != operatorKey || !operatorName.MatchString(entry.Get("image-name").Str)
	})
	if len(matches) != 1 {
		return move{}, fmt.Errorf("%s has %d entries for %s, and must have one", m.path, len(matches), key)
	}
	old := map[string]string{}
	for field, value := range matches[0].ForEach {
		old[field.Str] = value.String()
	}
	fields, err := newFields(old, image)
	if err != nil {
		return move{}, fmt.Errorf("%s: %w", m.path, err)
	}
	for field, value := range matches[0].ForEach {
		if text := fields[field.Str]; text != value.String() {
			quoted, _ := json.Marshal(text)
			m.splices = append(m.splices, splice{value.Index, value.Index + len(value.Raw), string(quoted)})
		}
	}
	m.apply(m.splices)
	return move{pullSpec(old), pullSpec(fields), old["image-remote-src"]}, nil
}

func pullSpec(fields map[string]string) string {
	if digest := fields["image-digest"]; digest != "" {
		return fields["image-remote"] + "/" + fields["image-name"] + "@" + digest
	}
	return fields["image-remote"] + "/" + fields["image-name"] + ":" + fields["image-tag"]
}

func newFields(old map[string]string, image Image) (map[string]string, error) {
	fields := maps.Clone(old)
	has := func(field string) bool { _, present := old[field]; return present }
	set := func(field, value string) {
		if has(field) {
			fields[field] = value
		}
	}
	commit := image.Source.Commit
	switch {
	case !has("image-remote") || !has("image-name") || !has("image-digest") && !has("image-tag"):
		return nil, errors.New("the entry needs image-remote, image-name, and image-digest or image-tag")
	case (has("git-sha256") || has("git-revision") || has("image-tag") && image.Tag == "") && !fullCommit.MatchString(commit):
		return nil, fmt.Errorf("the entry needs the full commit id of %s, which the image does not give: name it with --commit", image)
	}
	set("git-sha256", commit)
	set("git-revision", commit)
	if repository := gitsource.Canonical(image.Source.Repository); repository != "" {
		if gitsource.Canonical(old["git-url"]) != repository {
			set("git-url", repository)
		}
		set("git-repository", path.Join(path.Base(path.Dir(repository)), path.Base(repository)))
	}
	set("image-digest", image.Digest)
	// Without a digest the name is the entry's identity, so an image of another name has to be copied to this one.
	remote, name := path.Split(image.Repository)
	inPlace := has("image-digest") || name == old["image-name"] && image.Tag != ""
	if inPlace {
		fields["image-remote"], fields["image-name"] = strings.TrimSuffix(remote, "/"), name
	}
	if version, _, _ := strings.Cut(old["image-tag"], "-"); inPlace && image.Tag != "" {
		set("image-tag", image.Tag)
	} else if was := old["git-sha256"]; was != "" && strings.Contains(old["image-tag"], was) {
		set("image-tag", strings.Replace(old["image-tag"], was, commit, 1))
	} else {
		set("image-tag", cmp.Or(old["image-version"], version)+"-"+commit)
	}
	return fields, nil
}
