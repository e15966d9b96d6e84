package gitsource_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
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
		sandbox.Commit{Parents: []int{2, 1}, Time: at, Message: "Merge\r\nthe branch\r\n\r\nIts body\r\nand more"},
	))
	root, branch, main, merge := repository.Commits[0], repository.Commits[1], repository.Commits[2], repository.Tip()
	history := tasktest.Must(gitsource.Client{AllowLocal: true}.History(t.Context(), repository.Dir, merge))

	tasktest.Equal(t, history.Contains(merge, branch), true)
	tasktest.Equal(t, history.Contains(main, branch), false)
	tasktest.Equal(t, history.Contains("unknown", "unknown"), false)
	_, err := history.Describe("unknown")
	wantError(t, err, gitsource.ErrUnknownCommit)

	git, gone := gitsource.Client{AllowLocal: true}, strings.Repeat("f", 40)
	tasktest.Equal(t, tasktest.Must(git.Between(t.Context(), repository.Dir, root, merge)), []gitsource.Commit{
		{ID: merge, Time: at, IsMerge: true, Subject: "Merge the branch", Body: "Its body"},
		{ID: main, Time: at, Subject: "On main"},
	})
	tasktest.Equal(t, len(tasktest.Must(git.Between(t.Context(), repository.Dir, branch, main))), 1)
	tasktest.Equal(t, len(tasktest.Must(git.Between(t.Context(), repository.Dir, merge, main))), 0)
	_, err = git.Between(t.Context(), repository.Dir, gone, merge)
	wantError(t, err, gitsource.ErrUnknownCommit)

	for commit, want := range map[string]bool{branch: true, branch[:8]: true, merge: true, gone: false, "": false} {
		tasktest.Equal(t, tasktest.Must(git.Reaches(t.Context(), repository.Dir, commit, root, merge)), want)
	}
	tasktest.Equal(t, tasktest.Must(git.Reaches(t.Context(), repository.Dir, branch, main)), false)
	tasktest.Equal(t, tasktest.Must(git.Descendants(t.Context(), repository.Dir, branch, root, branch, main, gone, merge)),
		[]string{merge})
}

func TestAQuestionAboutRecentCommitsFetchesNoOldOnes(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), make([]sandbox.Commit, 300)...))
	url := s.Git.Serve("long", repository.Dir, sandbox.GitOptions{})
	recent, tip := repository.Commits[297], repository.Tip()
	var sent atomic.Int64
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		sent.Add(int64(answer.Body.Len()))
		maps.Copy(w.Header(), answer.Header())
		_, _ = answer.Body.WriteTo(w)
	})
	var git gitsource.Client
	tasktest.Equal(t, len(tasktest.Must(git.Between(t.Context(), url, recent, tip))), 2)
	tasktest.Equal(t, tasktest.Must(git.Reaches(t.Context(), url, recent, tip)), true)
	tasktest.Equal(t, tasktest.Must(git.Reaches(t.Context(), url, tip, recent)), false)
	tasktest.Equal(t, tasktest.Must(git.Descendants(t.Context(), url, recent, tip)), []string{tip})
	forAllFour := sent.Swap(0)
	tasktest.Must(git.History(t.Context(), url, tip))
	if forAllFour*5 > sent.Load() {
		t.Errorf("they took %d bytes, and the whole history %d", forAllFour, sent.Load())
	}
}
