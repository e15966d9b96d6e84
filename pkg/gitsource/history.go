package gitsource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// History is some commits with all their ancestors, and the tags among them.
type History struct {
	commits map[string]*commit
	// tags has the tags of each commit, by the commit's id, in the byte order of their refs.
	tags map[string][]tag
	// heads has the commit of each ref, by its full name. Only WholeHistory fills it.
	heads map[string]string
	// shallow is set if some commit's parent is missing.
	shallow bool
}

type commit struct {
	id      string
	parents []*commit
	time    int64
	content []byte
}

type tag struct {
	// ref is what follows "refs/tags/". name is the same, unless an annotated tag calls itself something else.
	ref, name string
	annotated bool
	time      int64
}

// History fetches the given commits, by full id, and their ancestors. From a server with filters it fetches no trees
// and no files.
func (c Client) History(ctx context.Context, repository string, commits ...string) (*History, error) {
	history, err := c.history(ctx, repository, sortedSet(commits))
	if err != nil {
		return nil, failed(repository, fmt.Errorf("fetching the history of %s: %w", Canonical(repository), err))
	}
	return history, nil
}

func (c Client) history(ctx context.Context, repository string, tips []string) (*History, error) {
	if err := checkIDs(tips...); err != nil {
		return nil, err
	}
	s, err := c.connect(ctx, repository)
	if err != nil {
		return nil, err
	}
	if err := s.listRefs(ctx, tagPrefix); err != nil {
		return nil, err
	}
	history, err := s.fetchHistory(ctx, tips)
	if err != nil {
		return nil, err
	}
	for _, tip := range tips {
		if history.commits[tip] == nil {
			return nil, fmt.Errorf("%w: %s", ErrUnknownCommit, tip)
		}
	}
	return history, nil
}

func (s *session) fetchHistory(ctx context.Context, tips []string) (*History, error) {
	pack, err := s.fetch(ctx, fetchRequest{objects: tips, filter: "tree:0", withTags: true})
	if err != nil {
		return nil, err
	}
	defer pack.discard()
	objects, err := pack.load(plumbing.CommitObject, plumbing.TagObject)
	if err != nil {
		return nil, err
	}
	commits, complete := linkCommits(objects)
	if !complete && len(pack.deltasByID) > 0 {
		// The missing parent may be a delta whose base was not sent. Taking its child for a root would give wrong answers.
		return nil, errDamaged
	}
	return &History{commits: commits, tags: tagsByCommit(s.tags, objects), shallow: !complete}, nil
}

func sortedSet(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

func checkIDs(ids ...string) error {
	if len(ids) == 0 {
		return errors.New("no commit was named")
	}
	for _, id := range ids {
		if !words.IsCommitID(id) {
			return fmt.Errorf("%q is not a full commit id", id)
		}
	}
	return nil
}

// linkCommits returns the commits among objects, by id, and whether all their parents are there too. A shallow checkout
// lacks some parents, and git then takes the child for a root.
func linkCommits(objects map[string]object) (commits map[string]*commit, complete bool) {
	commits = make(map[string]*commit, len(objects))
	for id, o := range objects {
		if o.kind == plumbing.CommitObject {
			commits[id] = &commit{id: id, time: signatureTime(headerOf(o.content, "committer")), content: o.content}
		}
	}
	complete = true
	for _, c := range commits {
		for _, id := range parentIDs(c.content) {
			if parent := commits[id]; parent != nil {
				c.parents = append(c.parents, parent)
			} else {
				complete = false
			}
		}
	}
	return commits, complete
}

// parentIDs reads the lines "parent ID", which follow a commit's first line, "tree ID".
func parentIDs(content []byte) (ids []string) {
	for line := range bytes.Lines(content) {
		if id, ok := bytes.CutPrefix(line, []byte("parent ")); ok {
			ids = append(ids, string(bytes.TrimSpace(id)))
		} else if !bytes.HasPrefix(line, []byte("tree ")) {
			break
		}
	}
	return ids
}

func tagsByCommit(refs map[string]tagRef, objects map[string]object) map[string][]tag {
	tags := map[string][]tag{}
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		ref := refs[name]
		t := tag{ref: name, name: name, annotated: ref.object != ref.commit}
		if o := objects[ref.object]; o.kind == plumbing.TagObject {
			t.name = headerOf(o.content, "tag")
			t.time = signatureTime(headerOf(o.content, "tagger"))
		}
		tags[ref.commit] = append(tags[ref.commit], t)
	}
	return tags
}

// headerOf returns one header of a commit or a tag.
func headerOf(content []byte, key string) string {
	for line := range bytes.Lines(content) {
		if len(line) == 1 {
			break // An empty line ends the headers.
		}
		if len(line) > len(key) && line[len(key)] == ' ' && string(line[:len(key)]) == key {
			return strings.TrimSuffix(string(line[len(key)+1:]), "\n")
		}
	}
	return ""
}

// signatureTime reads the seconds of "NAME <EMAIL> SECONDS ZONE".
func signatureTime(signature string) int64 {
	afterEmail := signature[strings.LastIndexByte(signature, '>')+1:]
	text, _, _ := strings.Cut(strings.TrimSpace(afterEmail), " ")
	seconds, _ := strconv.ParseInt(text, 10, 64)
	return seconds
}
