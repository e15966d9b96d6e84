package gitsource_test

import (
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestAncestry(t *testing.T) {
	t.Parallel()
	at := time.Date(2026, time.October, 1, 0, 0, 0, 0, time.UTC)
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(),
		sandbox.Commit{},
		sandbox.Commit{Message: "On a branch"},
		sandbox.Commit{Parents: []int{0}, Time: at, Message: "On main"},
		sandbox.Commit{Parents: []int{2, 1}, Time: at, Message: "Merge\r\nthe branch\r\n\r\nIts body\r\n"},
	))
	root, branch, main, merge := repository.Commits[0], repository.Commits[1], repository.Commits[2], repository.Tip()
	history := tasktest.Must(gitsource.Client{AllowLocal: true}.History(t.Context(), repository.Dir, merge))

	tasktest.Equal(t, history.Contains(merge, branch), true)
	tasktest.Equal(t, history.Contains(main, branch), false)
	tasktest.Equal(t, history.Contains("unknown", "unknown"), false)
	tasktest.Equal(t, history.FirstParents(root, merge), []gitsource.Commit{
		{ID: merge, Time: at, IsMerge: true, Subject: "Merge the branch", Body: "Its body"},
		{ID: main, Time: at, Subject: "On main"},
	})
	tasktest.Equal(t, len(history.FirstParents("", merge)), 3)
	_, err := history.Describe("unknown")
	wantError(t, err, gitsource.ErrUnknownCommit)
}
