package provenance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// checkReachable asks git, since a run that was made by hand has whatever annotations its author wrote. A forge serves
// the commits of forks and pull requests too, so having the commit proves nothing.
func (v verifier) checkReachable(ctx context.Context, c claim) error {
	refs, err := v.git.Refs(ctx, c.Repository)
	if err != nil {
		return err
	}
	var branches, tags []string
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		switch {
		case !c.allows(ref):
		case strings.HasPrefix(ref, "refs/tags/"):
			tags = append(tags, refs[ref])
		default:
			branches = append(branches, refs[ref])
		}
	}
	tips := slices.Concat(branches, tags)
	refusal := Refusal{
		Rule: ruleReachable, found: "no such ref",
		wanted: fmt.Sprintf("commit %s on %s in %s", c.commit, strings.Join(c.Refs, " or "), c.repository()),
	}
	if len(tips) == 0 {
		return refusal
	}
	if slices.Contains(tips, c.commit) {
		return nil
	}
	// The branches come first, as the tags of older releases have much that the commit lacks.
	for _, some := range [][]string{branches, tags} {
		if len(some) == 0 {
			continue
		}
		if found, err := v.git.Reaches(ctx, c.Repository, c.commit, some...); found || err != nil {
			return err
		}
	}
	refusal.found = "that it is not an ancestor of " + words.Count(len(tips), "such ref")
	return refusal
}
