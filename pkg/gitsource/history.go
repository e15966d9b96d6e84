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
	// indexes is above every commit's index.
	indexes int32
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
	// message is nil unless it was asked for.
	message *Commit
	// index is the commit's own among those of its History, for the sets of a walk.
	index int32
	// sent is false for a commit that is known only as a parent.
	sent bool
}

type tag struct {
	// ref is what follows "refs/tags/". name is the same, unless an annotated tag calls itself something else.
	ref, name string
	annotated bool
	time      int64
}

// History fetches the given commits, by full id, and their ancestors. From a server with filters it fetches no trees
// and no files.
func (c Client) History(ctx context.Context, repository string, commits ...string) (history *History, err error) {
	err = c.ask(ctx, repository, commits, func(s *session) (err error) {
		if err := s.listRefs(ctx, tagPrefix); err != nil {
			return err
		}
		if history, err = s.fetchHistory(ctx, sortedSet(commits), nil); err != nil {
			return err
		}
		for _, tip := range commits {
			if history.commits[tip] == nil {
				return fmt.Errorf("%w: %s", ErrUnknownCommit, tip)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return history, nil
}

// fetchHistory keeps no message if read is nil.
func (s *session) fetchHistory(ctx context.Context, tips []string, read messageReader) (*History, error) {
	history, err := s.fetchCommits(ctx, fetchRequest{objects: tips, withTags: true}, read)
	if err == nil {
		history.dropUnsent()
	}
	return history, err
}

// fetchCommits returns a history that also has the parents which were not sent.
func (s *session) fetchCommits(ctx context.Context, request fetchRequest, read messageReader) (*History, error) {
	request.filter = "tree:0"
	pack, err := s.fetch(ctx, request)
	if err != nil {
		return nil, err
	}
	defer pack.discard()
	history, tagObjects := &History{commits: map[string]*commit{}}, map[string]object{}
	err = pack.each(func(id string, o object) {
		if o.kind == plumbing.TagObject {
			tagObjects[id] = o
		} else {
			history.add(id, o.content, read)
		}
	}, plumbing.CommitObject, plumbing.TagObject)
	if err != nil {
		return nil, err
	}
	if len(pack.deltasByID) > 0 && len(request.known) == 0 && history.lacksParents() {
		// The missing parent may be a delta whose base was not sent. Taking its child for a root would give wrong answers.
		return nil, errDamaged
	}
	history.tags = tagsByCommit(s.tags, tagObjects)
	return history, nil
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

// commit returns the commit of an id, and adds it if it is new.
func (h *History) commit(id string) *commit {
	c := h.commits[id]
	if c == nil {
		c = &commit{id: id, index: int32(len(h.commits))}
		h.commits[id], h.indexes = c, c.index+1
	}
	return c
}

func (h *History) add(id string, content []byte, read messageReader) {
	c := h.commit(id)
	c.sent, c.time, c.parents = true, signatureTime(headerOf(content, "committer")), nil
	for _, parent := range parentIDs(content) {
		c.parents = append(c.parents, h.commit(parent))
	}
	if read != nil {
		c.message = read(c, content)
	}
}

func (h *History) lacksParents() bool {
	for _, c := range h.commits {
		if !c.sent {
			return true
		}
	}
	return false
}

// dropUnsent is for a shallow checkout, in which git takes a commit whose parent is missing for a root.
func (h *History) dropUnsent() {
	if h.shallow = h.lacksParents(); !h.shallow {
		return
	}
	maps.DeleteFunc(h.commits, func(_ string, c *commit) bool { return !c.sent })
	for _, c := range h.commits {
		c.parents = slices.DeleteFunc(c.parents, func(parent *commit) bool { return !parent.sent })
	}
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
