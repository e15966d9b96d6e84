package gitsource_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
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
	repository, _ := sandbox.NewRepository(dir, sandbox.Commit{Tags: []string{"v1.0.0"}}, sandbox.Commit{}, sandbox.Commit{})

	history, _ := gitsource.Client{AllowLocal: true}.History(context.Background(), dir, repository.Tip())
	description, _ := history.Describe(repository.Tip())
	fmt.Println(description.Tag, description.Distance)
	// Output: v1.0.0 2
}

// agreeWithGit describes the commits through a server, and with git itself.
func agreeWithGit(t *testing.T, repository *sandbox.Repository, url string, commits []string) {
	t.Helper()
	history, err := gitsource.Client{}.History(t.Context(), url, commits...)
	tasktest.NoError(t, err)
	theirs := strings.Fields(tasktest.Must(repository.Git(append([]string{"describe", "--tags", "--abbrev=10", "--always"}, commits...)...)))
	var ours []string
	for _, commit := range commits {
		description, err := history.Describe(commit)
		if errors.Is(err, gitsource.ErrNoTag) {
			description.Tag = commit[:10]
		}
		ours = append(ours, description.String())
	}
	tasktest.Equal(t, ours, theirs)
}

// Git 2.48 changed where the walk ends once it has met ten tags, or all that there are.
func gitWalksAs239(t *testing.T) bool {
	var major, minor int
	_, _ = fmt.Sscanf(tasktest.Command(t, nil, "git", "version"), "git version %d.%d", &major, &minor)
	return major == 2 && minor < 48
}

func TestDescribeEqualsGit(t *testing.T) {
	s, oldGit := tasktest.Sandbox(t), gitWalksAs239(t)
	for seed := range 40 {
		draw := func(n, salt int) int { return int(sha256.Sum256(fmt.Append(nil, seed, salt))[0]) % n }
		commits := make([]sandbox.Commit, 60)
		for i := range commits {
			// Few distinct dates make ties, and the jitter makes children older than their parents.
			hours := i / 3
			if oldGit && seed%2 == 1 {
				hours += draw(9, i) - 4
			}
			commits[i].Time = time.Unix(1e9+3600*int64(hours), 0)
			for n := range min(i, 1+draw(5, 100+i)/2) {
				if parent := i - 1 - draw(min(i, 7), 200+10*i+n); !slices.Contains(commits[i].Parents, parent) {
					commits[i].Parents = append(commits[i].Parents, parent)
				}
			}
		}
		repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), commits...))
		tags := 1 + draw(20, -1)
		if !oldGit {
			tags = min(tags, 8)
			tasktest.Must(repository.Git("tag", "never-met", tasktest.Must(repository.Git("-c", "author.name=S", "-c", "author.email=s@example.com",
				"commit-tree", "-m", "apart", "main^{tree}"))))
		}
		for n := range tags {
			args := []string{"tag", fmt.Sprintf("v1.%d.0", n), repository.Commits[draw(50, 1000+n)]}
			if draw(3, 2000+n) == 0 {
				args = append(args, "-m", "annotated")
			}
			tasktest.Must(repository.Git(args...))
		}
		options := sandbox.GitOptions{Version0: seed%5 == 3}
		agreeWithGit(t, repository, s.Git.Serve("generated", repository.Dir, options), repository.Commits)
	}
}

func TestAnnotatedTagUnderAnotherName(t *testing.T) {
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{}, sandbox.Commit{}))
	for _, command := range []string{"tag -m x inner main~", "update-ref refs/tags/outer refs/tags/inner", "tag -d inner"} {
		tasktest.Must(repository.Git(strings.Fields(command)...))
	}
	agreeWithGit(t, repository, tasktest.Sandbox(t).Git.Serve("renamed", repository.Dir, sandbox.GitOptions{}), repository.Commits)
}

func TestDescribeEqualsGitOnHyperShiftsHistory(t *testing.T) {
	repository := tasktest.HyperShiftHistory(t)
	commits := strings.Fields(tasktest.Must(repository.Git("rev-parse", "--branches")))
	for i, commit := range strings.Fields(tasktest.Must(repository.Git("rev-list", "--all"))) {
		if i%100 == 0 {
			commits = append(commits, commit)
		}
	}
	agreeWithGit(t, repository, tasktest.Sandbox(t).Git.Serve("hypershift", repository.Dir, sandbox.GitOptions{}), commits)
}
