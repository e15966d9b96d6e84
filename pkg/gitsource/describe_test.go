package gitsource_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	tagged := sandbox.Commit{Tags: []string{"v1.0.0"}}
	repository, _ := sandbox.NewRepository(dir, tagged, sandbox.Commit{}, sandbox.Commit{})

	history, _ := gitsource.Client{AllowLocal: true}.History(context.Background(), dir, repository.Tip())
	description, _ := history.Describe(repository.Tip())
	fmt.Println(description.Tag, description.Distance)
	// Output: v1.0.0 2
}

// agreeWithGit describes the commits through a server, and with git itself. Neither may use the excluded tags.
func agreeWithGit(t *testing.T, repository *sandbox.Repository, url string, commits []string, excluded ...string) {
	t.Helper()
	args := []string{"describe", "--tags", "--abbrev=10", "--always"}
	for _, tag := range excluded {
		args = append(args, "--exclude", tag)
	}
	theirs := strings.Fields(tasktest.Must(repository.Git(append(args, commits...)...)))

	history, err := gitsource.Client{}.History(t.Context(), url, commits...)
	tasktest.NoError(t, err)
	describe := history.Describe
	if len(excluded) > 0 {
		describe = func(commit string) (gitsource.Description, error) {
			return history.OnlyTags(func(tag string) bool { return !slices.Contains(excluded, tag) }).Describe(commit)
		}
	}
	var ours []string
	for _, commit := range commits {
		description, err := describe(commit)
		if errors.Is(err, gitsource.ErrNoTag) {
			description.Tag = commit[:10]
		}
		ours = append(ours, description.String())
	}
	tasktest.Equal(t, ours, theirs)
}

// runGit runs commands whose arguments have no spaces.
func runGit(repository *sandbox.Repository, commands ...string) {
	for _, command := range commands {
		tasktest.Must(repository.Git(strings.Fields(command)...))
	}
}

// Git 2.48 changed where the walk ends once it has met ten tags, or all that there are.
func gitWalksAs239(t *testing.T) bool {
	var major, minor int
	_, _ = fmt.Sscanf(tasktest.Command(t, nil, "git", "version"), "git version %d.%d", &major, &minor)
	return major == 2 && minor < 48
}

// randomCommits returns a history with many merges. If skewed, some children are older than their parents.
func randomCommits(random *rand.Rand, skewed bool) []sandbox.Commit {
	commits := make([]sandbox.Commit, 60)
	for i := range commits {
		hours := i / 3 // Few distinct dates make ties.
		if skewed {
			hours += random.IntN(9) - 4
		}
		commits[i].Time = time.Unix(1e9+3600*int64(hours), 0)
		parents := min(i, 1+random.IntN(5)/2)
		for range parents {
			parent := i - 1 - random.IntN(min(i, 7))
			if !slices.Contains(commits[i].Parents, parent) {
				commits[i].Parents = append(commits[i].Parents, parent)
			}
		}
	}
	return commits
}

func TestDescribeEqualsGit(t *testing.T) {
	t.Parallel()
	s, oldGit := tasktest.Sandbox(t), gitWalksAs239(t)
	seeds := uint64(4)
	if tasktest.Long() {
		seeds = 40
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		commits := randomCommits(random, oldGit && seed%2 == 1)
		repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), commits...))
		tags := 1 + random.IntN(20)
		if !oldGit {
			tags = min(tags, 8)
			apart := tasktest.Must(repository.Git("-c", "author.name=S", "-c", "author.email=s@example.com",
				"commit-tree", "-m", "apart", "main^{tree}"))
			runGit(repository, "tag never-met "+apart)
		}
		var excluded []string
		for n := range tags {
			tag := fmt.Sprintf("v1.%d.0", n)
			command := "tag " + tag + " " + repository.Commits[random.IntN(50)]
			if random.IntN(3) == 0 {
				command += " -m annotated"
			}
			runGit(repository, command)
			if random.IntN(2) == 0 {
				excluded = append(excluded, tag)
			}
		}
		url := s.Git.Serve("generated", repository.Dir, sandbox.GitOptions{Version0: seed%5 == 3})
		agreeWithGit(t, repository, url, repository.Commits)
		agreeWithGit(t, repository, url, repository.Commits, excluded...)
	}
}

func TestUnusableTagHidesNoOtherTagOfItsCommit(t *testing.T) {
	t.Parallel()
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), make([]sandbox.Commit, 3)...))
	runGit(repository, "tag v1.4.0 main~2", "tag -m annotated api/v0.2.0 main~2", "tag snapshot main")
	url := tasktest.Sandbox(t).Git.Serve("shared", repository.Dir, sandbox.GitOptions{})
	agreeWithGit(t, repository, url, repository.Commits)
	agreeWithGit(t, repository, url, repository.Commits, "api/v0.2.0", "snapshot")
	agreeWithGit(t, repository, url, repository.Commits, "api/v0.2.0", "snapshot", "v1.4.0")
}

func TestAnnotatedTagUnderAnotherName(t *testing.T) {
	t.Parallel()
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{}, sandbox.Commit{}))
	runGit(repository, "tag -m x inner main~", "update-ref refs/tags/outer refs/tags/inner", "tag -d inner")
	url := tasktest.Sandbox(t).Git.Serve("renamed", repository.Dir, sandbox.GitOptions{})
	agreeWithGit(t, repository, url, repository.Commits)
	agreeWithGit(t, repository, url, repository.Commits, "outer")

	history := tasktest.Must(gitsource.Client{}.History(t.Context(), url, repository.Tip()))
	_, err := history.OnlyTags(func(tag string) bool { return tag != "inner" }).Describe(repository.Tip())
	if !errors.Is(err, gitsource.ErrNoTag) {
		t.Errorf("got %v, want ErrNoTag: the description would begin with an unusable name", err)
	}
}

func TestDescribeEqualsGitOnHyperShiftsHistory(t *testing.T) {
	t.Parallel()
	repository := tasktest.HyperShiftHistory(t)
	commits := strings.Fields(tasktest.Must(repository.Git("rev-parse", "--branches")))
	for i, commit := range strings.Fields(tasktest.Must(repository.Git("rev-list", "--all"))) {
		if i%100 == 0 {
			commits = append(commits, commit)
		}
	}
	url := tasktest.Sandbox(t).Git.Serve("hypershift", repository.Dir, sandbox.GitOptions{})
	agreeWithGit(t, repository, url, commits)
}
