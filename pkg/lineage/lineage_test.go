package lineage_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var local = gitsource.Client{AllowLocal: true}

func on(parent int, message string) sandbox.Commit {
	return sandbox.Commit{Parents: []int{parent}, Message: message}
}

func merge(into, from, number int, branch, title string) sandbox.Commit {
	message := fmt.Sprintf("Merge pull request #%d from dev/%s\n\n%s", number, branch, title)
	return sandbox.Commit{Parents: []int{into, from}, Message: message}
}

var placeholder = regexp.MustCompile(`\$\d+`)

// build makes a repository. In a message, $2 stands for the id of the commit at position 2.
func build(t *testing.T, commits ...sandbox.Commit) *sandbox.Repository {
	for i, c := range commits {
		commits[i].Message = placeholder.ReplaceAllStringFunc(c.Message, func(text string) string {
			// An id depends only on the commits up to it.
			return tasktest.Must(sandbox.NewRepository(t.TempDir(), commits[:tasktest.Must(strconv.Atoi(text[1:]))+1]...)).Tip()
		})
	}
	return tasktest.Must(sandbox.NewRepository(t.TempDir(), commits...))
}

func find(graph *lineage.Graph, text string) ([]lineage.Change, error) {
	return graph.Find(tasktest.Must(lineage.ParseName(text)))
}

// states has the first letter of the change's state in each commit.
func states(change lineage.Change, commits []string) (letters string) {
	for _, commit := range commits {
		letters += string(change.In(commit)[:1])
	}
	return letters
}

func TestReverts(t *testing.T) {
	t.Parallel()
	type commits = []sandbox.Commit
	// Each case goes on from position 3, at which #1 is merged with two commits.
	for name, c := range map[string]struct {
		then commits
		want string
	}{
		"of the merge":        {commits{on(3, "Undo\n\nThis reverts commit $3, reversing\nchanges made to $0.")}, "r"},
		"of one commit":       {commits{on(3, "Undo\r\n\r\nThis reverts commit\r\n$1.")}, "r"},
		"of something else":   {commits{on(3, "other"), on(4, "Revert \"other\"\n\nThis reverts commit $4.")}, "hh"},
		"only mentioned":      {commits{on(3, "Do not revert #1 or $3"), on(4, `Test Revert "the fix"`)}, "hh"},
		"by GitHub's body":    {commits{on(3, "Undo (#2)\n\nReverts team/operator#1")}, "r"},
		"by GitHub's branch":  {commits{on(3, "x"), merge(3, 4, 2, "revert-1-fix", "TEAM-2: revert it")}, "hr"},
		"a branch alone":      {commits{on(3, "x"), merge(3, 4, 2, "revert-1-fix", "Mend it instead")}, "hh"},
		"by title":            {commits{on(3, "x"), merge(3, 4, 2, "undo", `TEAM-2: Revert "TEAM-1: the fix"`)}, "hr"},
		"by subject":          {commits{on(3, `Revert "Merge pull request #1 from dev/fix"`)}, "r"},
		"in another case":     {commits{on(3, `REVERT "first half"`), on(4, `reapply "first half"`)}, "rh"},
		"by number":           {commits{on(3, "Revert PR #1")}, "r"},
		"of a rebased commit": {commits{on(3, "Revert \"first half\"\n\nThis reverts commit 0123456789.")}, "r"},
		"not yet merged":      {commits{on(3, "Revert #1"), on(3, "x"), merge(5, 4, 2, "undo", "Undo")}, "rhr"},
		"back and forth": {commits{
			on(3, "a\n\nThis reverts commit $3."), on(4, "b\n\nThis reverts commit $4."),
			on(5, "c\n\nThis reverts commit $5."), on(6, "d\n\nThis reverts commit $6."),
			on(7, "e\n\nThis reverts commit $3."),
		}, "rhrhr"},
		"back by pull request": {commits{
			on(3, "Undo\n\nThis reverts commit $3."), merge(3, 4, 2, "revert-1-fix", `Revert "the fix"`),
			on(5, "x"), merge(5, 6, 3, "revert-2-revert-1-fix", `Revert "Revert "the fix""`),
		}, "rrrh"},
		"back by squash": {commits{
			on(3, `Revert "the fix (#1)" (#2)`), on(4, `Revert "Revert "the fix (#1)" (#2)" (#3)`),
		}, "rh"},
		"reapplied": {commits{on(3, `Revert "first half"`), on(4, `Reapply "first half"`)}, "rh"},
		"half of it back": {commits{
			on(3, `Revert "first half"`), on(4, `Revert "second half"`), on(5, `Reapply "first half"`),
		}, "rrr"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fix := commits{{}, on(0, "first half"), on(1, "second half"), merge(0, 2, 1, "fix", "TEAM-1: the fix")}
			repository := build(t, append(fix, c.then...)...)
			graph := tasktest.Must(lineage.Fetch(t.Context(), local, repository.Dir))
			change := tasktest.Must(find(graph, "#1"))[0]
			tasktest.Equal(t, states(change, repository.Commits), "aaah"+c.want)
			for _, commit := range repository.Commits[3:] {
				isReverted := change.In(commit) == lineage.Reverted
				_, hasRevert := change.RevertIn(commit)
				tasktest.Equal(t, hasRevert, isReverted)
				tasktest.Equal(t, len(tasktest.Must(graph.Lost(change.Commit, commit))) == 1, isReverted)
			}
		})
	}
}

func TestAPullRequestThatRevertsItsOwnCommitIsWhole(t *testing.T) {
	t.Parallel()
	repository := build(t, sandbox.Commit{}, on(0, "try"), merge(0, 1, 1, "earlier", "try"),
		on(2, "try"), on(3, "Revert \"try\"\n\nThis reverts commit $3."), merge(2, 4, 2, "later", `Revert "try"`))
	graph := tasktest.Must(lineage.Fetch(t.Context(), local, repository.Dir))
	for _, name := range []string{"#1", "#2"} {
		tasktest.Equal(t, tasktest.Must(find(graph, name))[0].In("main"), lineage.Held)
	}
}

func TestABackportAndTheBackportOfItsRevert(t *testing.T) {
	t.Parallel()
	const revert = "Revert \"Merge pull request #1 from dev/fix\"\n\nThis reverts commit $2."
	repository := build(t, sandbox.Commit{},
		on(0, "mend it"), merge(0, 1, 1, "fix", "TEAM-1: the fix"),
		on(0, "mend it"), merge(0, 3, 2, "pick", "[release-1.0] TEAM-1: the fix"), on(4, revert),
		on(2, "later"))
	graph := tasktest.Must(lineage.Fetch(t.Context(), local, repository.Dir))
	changes := tasktest.Must(find(graph, "team-1"))
	tasktest.Equal(t, fmt.Sprint(changes), "[#1 #2]")
	tasktest.Equal(t, states(changes[0], repository.Commits), "aahaaah")
	tasktest.Equal(t, states(changes[1], repository.Commits), "aaaahra")
}

func TestOnlyOneCommitIsThePullRequest(t *testing.T) {
	t.Parallel()
	repository := build(t, sandbox.Commit{},
		on(0, "in a fork (#3)"), merge(0, 1, 1, "in-a-fork", "x"), on(2, "x"),
		merge(0, 3, 2, "feature", "A feature"), on(4, "the fix (#1)"),
		on(0, "the fix (#1)\n\n(cherry picked)"), on(5, "later"))
	graph := tasktest.Must(lineage.Fetch(t.Context(), local, repository.Dir))
	tasktest.Equal(t, tasktest.Must(find(graph, "#1"))[0].Commit, repository.Commits[5])
	_, err := find(graph, "#3")
	tasktest.Equal(t, errors.Is(err, lineage.ErrNotMerged), true)

	byCommit := tasktest.Must(find(graph, repository.Commits[3][:10]))[0]
	tasktest.Equal(t, byCommit.String(), "#2")
	tasktest.Equal(t, states(byCommit, repository.Commits), "aaahhhah")
}

func TestWhatIsNotFound(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	url := s.Git.Serve("team/operator", build(t, sandbox.Commit{Message: "the fix (#1)"}).Dir, sandbox.GitOptions{})
	graph := tasktest.Must(lineage.Fetch(t.Context(), gitsource.Client{}, url+".git"))
	for name, want := range map[string]error{
		url + "/pull/1":                       nil,
		"Team/Operator#1":                     nil,
		"https://mirrored.invalid/a/b/pull/1": nil,
		url + "-docs/pull/1":                  lineage.ErrOtherRepository,
		"team/docs#1":                         lineage.ErrOtherRepository,
		"#2":                                  lineage.ErrNotMerged,
		"TEAM-2":                              lineage.ErrNotMerged,
		"0123456789":                          gitsource.ErrUnknownCommit,
	} {
		if _, err := find(graph, name); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
	tasktest.Equal(t, tasktest.Must(find(graph, "#1"))[0].In("0123456789"), lineage.Unknown)
	tasktest.Equal(t, graph.IsAncestor("gone", "main"), false)
	_, err := graph.Lost("main", "gone")
	tasktest.Equal(t, errors.Is(err, gitsource.ErrUnknownCommit), true)
}

func TestALinkIsHeldAgainstTheRemotesOfACheckout(t *testing.T) {
	t.Parallel()
	repository := build(t, sandbox.Commit{}, on(0, "a fix (#1)"))
	tasktest.Must(repository.Git("remote", "add", "origin", "git@forge.invalid:me/operator.git"))
	graph := tasktest.Must(lineage.Fetch(t.Context(), gitsource.Client{AllowLocal: true}, repository.Dir))
	for name, want := range map[string]error{
		"#1": nil,
		"https://forge.invalid/team/Operator/pull/1": nil,
		"https://mirrored.invalid/a/b/pull/1":        nil,
		"https://forge.invalid/team/docs/pull/1":     lineage.ErrOtherRepository,
		"team/docs#1":                                lineage.ErrOtherRepository,
	} {
		if _, err := find(graph, name); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func TestCommitsOnNoBranchAndCommitsThatAreGone(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	repository := build(t, sandbox.Commit{}, on(0, "a hotfix (#2)"), on(0, "later"))
	hotfix := repository.Commits[1]
	tasktest.Must(repository.Git("update-ref", "-d", "refs/heads/side-1"))
	tasktest.Must(repository.Git("update-ref", "refs/pull/2/head", hotfix))
	var requests atomic.Int64
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(w, r)
	})
	gone := []string{strings.Repeat("0", 39) + "1", strings.Repeat("f", 40), "not an id"}
	for _, options := range []sandbox.GitOptions{{}, {Version0: true}, {Version0: true, NoFilters: true}} {
		url := s.Git.Serve("team/operator", repository.Dir, options)
		graph := tasktest.Must(lineage.Fetch(t.Context(), gitsource.Client{}, url, append(gone, hotfix)...))
		tasktest.Equal(t, states(tasktest.Must(find(graph, "#2"))[0], append(gone, hotfix, "main")), "uuuha")
	}

	requests.Store(0)
	url := s.Git.Serve("team/operator", repository.Dir, sandbox.GitOptions{})
	tasktest.Must(lineage.Fetch(t.Context(), gitsource.Client{}, url, repository.Commits...))
	tasktest.Equal(t, requests.Load(), 3) // the advertisement, the refs and one pack
}

func TestACheckoutMustBeWhole(t *testing.T) {
	t.Parallel()
	repository := build(t, sandbox.Commit{}, on(0, "the fix (#1)"), on(1, "later"))
	checkout := &sandbox.Repository{Dir: t.TempDir()}
	tasktest.Must(checkout.Git("clone", "--depth=1", "file://"+repository.Dir, "."))
	_, err := lineage.Fetch(t.Context(), local, checkout.Dir)
	expect.Reason(t, err, reason.RequestFailed, "the checkout is shallow")

	tasktest.Must(checkout.Git("fetch", "--unshallow"))
	graph := tasktest.Must(lineage.Fetch(t.Context(), local, checkout.Dir))
	tasktest.Equal(t, states(tasktest.Must(find(graph, "#1"))[0], []string{"HEAD", "origin/main"}), "hh")

	_, err = lineage.Fetch(t.Context(), local, build(t).Dir)
	expect.Reason(t, err, reason.RequestFailed, "the repository is empty")
}

// agreeWithGit compares random pairs of commits, and fails unless both answers come up.
func agreeWithGit(t *testing.T, repository *sandbox.Repository, pairs int) {
	commits := strings.Fields(tasktest.Must(repository.Git("rev-list", "--all")))
	graph := tasktest.Must(lineage.Fetch(t.Context(), local, repository.Dir))
	random := rand.New(rand.NewPCG(1, 2))
	answers := map[bool]int{}
	for range pairs {
		// Commits that are near in time are the hard ones.
		i := random.IntN(len(commits))
		older, newer := commits[min(i+random.IntN(30), len(commits)-1)], commits[i]
		_, err := repository.Git("merge-base", "--is-ancestor", older, newer)
		if exit, ran := errors.AsType[*exec.ExitError](err); err != nil && (!ran || exit.ExitCode() != 1) {
			t.Fatal(err)
		}
		want := err == nil
		answers[want]++
		tasktest.Equal(t, graph.IsAncestor(older, newer), want)
		tasktest.Equal(t, tasktest.Must(find(graph, older))[0].In(newer) == lineage.Held, want)
	}
	tasktest.Equal(t, len(answers), 2)
}

func TestAgreesWithGitWhenClocksAreWrong(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	commits := []sandbox.Commit{{}}
	for i := 1; i < 60; i++ {
		parents := random.Perm(i)[:min(i, 1+random.IntN(3))]
		commits = append(commits, sandbox.Commit{Parents: parents, Time: sandbox.SampleNow.AddDate(0, 0, random.IntN(20))})
	}
	agreeWithGit(t, build(t, commits...), 60)
}

func TestAgreesWithGitOnHyperShiftsHistory(t *testing.T) {
	t.Parallel()
	if !tasktest.Long() {
		t.Skip("NIGHTSHIFT_LONG_TESTS is not set")
	}
	agreeWithGit(t, tasktest.HyperShiftHistory(t), 200)
}
