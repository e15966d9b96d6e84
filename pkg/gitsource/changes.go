package gitsource

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// ChangedFiles compares each commit with the one before it in the list, and returns the sorted paths that differ. So
// its result is one shorter than the list. From a server with filters it fetches only those commits' directories.
func (c Client) ChangedFiles(ctx context.Context, repository string, commits ...string) ([][]string, error) {
	objects, err := c.fetchTrees(ctx, repository, commits)
	if err != nil {
		return nil, failed(repository, fmt.Errorf("fetching the directories of %s: %w", Canonical(repository), err))
	}
	var changes [][]string
	for i := 1; i < len(commits); i++ {
		before, after := objects[commits[i-1]].content, objects[commits[i]].content
		d := treeDiff{objects: objects}
		d.compare("", headerOf(before, "tree"), headerOf(after, "tree"))
		if d.incomplete || before == nil || after == nil {
			return nil, fmt.Errorf("%s did not send all directories of commit %s", Canonical(repository), commits[i])
		}
		changes = append(changes, sortedSet(d.paths))
	}
	return changes, nil
}

func (c Client) fetchTrees(ctx context.Context, repository string, commits []string) (map[string]object, error) {
	if err := checkIDs(commits...); err != nil {
		return nil, err
	}
	s, err := c.connect(ctx, repository)
	if err != nil {
		return nil, err
	}
	pack, err := s.fetch(ctx, fetchRequest{objects: sortedSet(commits), shallow: true, filter: "blob:none"})
	if err != nil {
		return nil, err
	}
	defer pack.discard()
	return pack.load(plumbing.CommitObject, plumbing.TreeObject)
}

type treeDiff struct {
	objects    map[string]object
	paths      []string
	incomplete bool
}

type directoryEntry struct{ mode, id string }

func (e directoryEntry) isFile() bool { return e.id != "" && e.mode != directoryMode }

// tree returns the entry's id if it is a directory, and otherwise "".
func (e directoryEntry) tree() string {
	if e.mode != directoryMode {
		return ""
	}
	return e.id
}

// compare takes the ids of two trees. An empty one is a directory that is not there.
func (d *treeDiff) compare(directory, before, after string) {
	if before == after {
		return
	}
	was, is := d.entries(before), d.entries(after)
	for _, name := range sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))) {
		if was[name] != is[name] && (was[name].isFile() || is[name].isFile()) {
			d.paths = append(d.paths, directory+name)
		}
		d.compare(directory+name+"/", was[name].tree(), is[name].tree())
	}
}

func (d *treeDiff) entries(id string) map[string]directoryEntry {
	tree, sent := d.objects[id]
	if id != "" && !sent {
		d.incomplete = true
	}
	return maps.Collect(entriesOf(tree.content))
}
