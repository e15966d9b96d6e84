package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/nightly"
)

const branchPrefix = "refs/heads/"

// repository returns what the stream's nightlies are built from, or "" if nothing names it. The caller's stands for
// that of the first stream, also where another stream has the same.
func (d *diagnosis) repository() string {
	own := d.namedRepository()
	if sameRepository(own, d.followed[0].namedRepository()) {
		return cmp.Or(d.Repository, own)
	}
	return own
}

func (d *diagnosis) namedRepository() string {
	for _, n := range d.nightlies() {
		if repository := nightly.OriginOf(n.Annotations).Repository; repository != "" {
			return repository
		}
	}
	return d.ourComponent(d.snapshot).Source.Git.URL
}

func sameRepository(a, b string) bool { return gitsource.Canonical(a) == gitsource.Canonical(b) }

// ownDirectory returns, with a final slash, the directory of a component that shares its repository with another.
// Konflux builds such a component only when that directory changes. For any other component it returns "".
func (d *diagnosis) ownDirectory() string {
	isShared := slices.ContainsFunc(d.followed, func(other *diagnosis) bool {
		return other != d && sameRepository(other.namedRepository(), d.namedRepository())
	})
	dir := path.Clean("/" + d.ourComponent(d.snapshot).Source.Git.Context)[1:]
	if !isShared || dir == "" {
		return ""
	}
	return dir + "/"
}

// findBranch returns the branch whose commits should become the stream's nightlies, and its tip. The caller's is
// meant for the first stream: another takes it only if its own build names none.
func (d *diagnosis) findBranch(ctx context.Context, repository string) (name, tip string, _ error) {
	refs, err := d.Git.Refs(ctx, repository)
	if err != nil {
		return "", "", err
	}
	named := strings.TrimPrefix(d.Branch, branchPrefix)
	if named != "" && d == d.followed[0] {
		if refs[branchPrefix+named] == "" {
			return "", "", fmt.Errorf("%s has no branch %s", gitsource.Canonical(repository), named)
		}
		return named, refs[branchPrefix+named], nil
	}
	for _, name := range append(d.builtBranches(), named) {
		if tip := refs[branchPrefix+name]; tip != "" {
			return name, tip, nil
		}
	}
	return d.defaultBranch(ctx, repository, refs)
}

// builtBranches returns what the pushes were to that made the component's Snapshots, newest first. Some are git tags.
func (d *diagnosis) builtBranches() (names []string) {
	newestFirst := func(a, b konflux.Snapshot) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) }
	for _, s := range slices.SortedStableFunc(slices.Values(d.snapshots), newestFirst) {
		if s.Component() != "" && d.isOurs(s.Component()) {
			names = append(names, strings.TrimPrefix(s.Annotations["pac.test.appstudio.openshift.io/branch"], branchPrefix))
		}
	}
	return names
}

// defaultBranch goes by the server's HEAD. That of a checkout may be anyone's work, so it is the last choice there.
func (d *diagnosis) defaultBranch(
	ctx context.Context, repository string, refs map[string]string,
) (name, tip string, err error) {
	usual := cmp.Or(refs[branchPrefix+"main"], refs[branchPrefix+"master"])
	if d.Git.Checkouts[repository] != "" {
		tip, _ = d.Git.Resolve(ctx, repository, "origin/HEAD")
		tip = cmp.Or(tip, usual)
	}
	if tip == "" {
		tip, err = d.Git.Resolve(ctx, repository, "HEAD")
	}
	if errors.Is(err, gitsource.ErrUnknownCommit) && usual != "" {
		tip = usual // A mirror may have no HEAD.
	} else if err != nil {
		return "", "", err
	}
	// Release branches often stand at the same commit, so the usual names come first.
	names := append([]string{branchPrefix + "main", branchPrefix + "master"}, slices.Sorted(maps.Keys(refs))...)
	for _, ref := range names {
		if name, isBranch := strings.CutPrefix(ref, branchPrefix); isBranch && name != "HEAD" && refs[ref] == tip {
			return name, tip, nil
		}
	}
	return "the default branch", tip, nil
}
