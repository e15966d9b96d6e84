package provenance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// An upstream asks git about commits. A run that was made by hand has whatever annotations its author wrote, so only
// the repository can say what is on its branches.
type upstream struct {
	git gitsource.Client
	// The components of a release mostly share a repository, so the last history is kept.
	fetched string
	history *gitsource.History
}

func (u *upstream) checkReachable(ctx context.Context, c claim) error {
	refs, err := u.git.Refs(ctx, c.Repository)
	if err != nil {
		return err
	}
	var tips []string
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		if c.allows(ref) {
			tips = append(tips, refs[ref])
		}
	}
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
	// A forge serves the commits of forks and pull requests too, so having the commit proves nothing.
	if request := fmt.Sprint(c.Repository, tips); request != u.fetched {
		history, err := u.git.History(ctx, c.Repository, tips...)
		if err != nil {
			return err
		}
		u.fetched, u.history = request, history
	}
	if u.history.AnyContains(tips, c.commit) {
		return nil
	}
	refusal.found = "that it is not an ancestor of " + words.Count(len(tips), "such ref")
	return refusal
}
