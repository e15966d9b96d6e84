package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/operand"
	"github.com/nightshift/nightshift/pkg/registry"
)

var operatorName = regexp.MustCompile(`^hypershift(-rhel\d+)?-operator$`)

// EditManifest points HyperShift's entry in an image manifest at image. The file may be a pipeline's manifest.json, one
// of its snapshots, or a bundle's extras. An entry in the first has a tag and no digest, so images is asked what that
// tag holds. For the others, images may be nil.
func EditManifest(ctx context.Context, path string, image Image, images *registry.Client) (*Edit, error) {
	m, err := readManifest(path)
	if err != nil {
		return nil, err
	}
	entry, err := m.point(operand.Key, image)
	if err != nil {
		return nil, err
	}
	edit := &Edit{Replaced: entry.before}
	edit.rewrite(m.file)
	if entry.source != "" && entry.before != entry.after {
		edit.warn("image-remote-src stays %s: change it if the pipeline copies the image from there", entry.source)
	}
	if registry.Split(entry.after).Digest != "" {
		return edit, nil
	}

	tag, err := registry.ParseReference(entry.after)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if images == nil {
		return nil, fmt.Errorf("in %s the tag decides, so a registry client is needed to look at %s", path, entry.after)
	}
	digest, err := images.Resolve(ctx, tag)
	switch {
	case err != nil:
		edit.warn("in this manifest the tag decides, and %s was not seen (%v): "+
			"before merging, run skopeo copy --all docker://%s docker://%s", entry.after, err, image, entry.after)
	case digest.String() != image.Digest:
		return nil, fmt.Errorf("in %s the tag decides, and %s holds %s, not %s: name a tag of the image that you want",
			path, entry.after, digest, image.Digest)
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
	text := strings.Repeat(" ", f.textStart()) + f.before[f.textStart():]
	err = json.Unmarshal([]byte(text), new([]json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(text[:syntax.Offset], "\n")
		return nil, fmt.Errorf("%s:%d: it is not JSON: %w", path, line, err)
	}
	if err != nil {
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
	entry, err := m.entryFor(key)
	if err != nil {
		return move{}, err
	}
	before := entryFields{}
	for field, value := range entry.ForEach {
		before[field.Str] = value.String()
	}
	after, err := before.pointedAt(image)
	if err != nil {
		return move{}, fmt.Errorf("%s: %w", m.path, err)
	}
	for field, value := range entry.ForEach {
		if text := after[field.Str]; text != value.String() {
			quoted, _ := json.Marshal(text)
			m.splices = append(m.splices, splice{value.Index, value.Index + len(value.Raw), string(quoted)})
		}
	}
	m.apply(m.splices)
	return move{before: before.pullSpec(), after: after.pullSpec(), source: before["image-remote-src"]}, nil
}

func (m *manifest) entryFor(key string) (gjson.Result, error) {
	var matches []gjson.Result
	for _, entry := range m.entries {
		if isEntryFor(entry, key) {
			matches = append(matches, entry)
		}
	}
	if len(matches) != 1 {
		return gjson.Result{}, fmt.Errorf("%s has %d entries for %s, and must have one", m.path, len(matches), key)
	}
	return matches[0], nil
}

func isEntryFor(entry gjson.Result, key string) bool {
	if named := entry.Get("image-key"); named.Exists() {
		return named.Str == key
	}
	// A pipeline's manifest.json has no keys.
	return key == operand.Key && operatorName.MatchString(entry.Get("image-name").Str)
}
