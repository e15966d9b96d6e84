package gitsource_test

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got the error %v, want %v", got, want)
	}
}

func TestResolve(t *testing.T) {
	t.Parallel()
	fromRoot := sandbox.Commit{Parents: []int{0}}
	root := sandbox.Commit{Files: map[string]string{"file": "text"}}
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(),
		root, fromRoot, sandbox.Commit{}, fromRoot, fromRoot, fromRoot, fromRoot, fromRoot))
	ids := repository.Commits
	runGit(repository,
		"branch -m side-2 release-4.20",
		"tag light side-3",
		"tag -m x annotated side-4",
		"update-ref refs/remotes/origin/fix side-5",
		"update-ref refs/pull/1/head side-6",
		"branch -D side-3 side-4 side-5 side-6",
		"tag a-file main:file",
		"tag -m x a-directory main^{tree}",
	)
	file := tasktest.Must(repository.Git("rev-parse", "a-file"))
	found := map[string]string{
		ids[0]: ids[0], "main": ids[7], "release-4.20": ids[2], "light": ids[3], "annotated": ids[4], "origin/fix": ids[5],
	}
	for _, i := range []int{0, 1, 2, 3, 4, 5, 7} {
		found[ids[i][:7]] = ids[i]
	}
	unknown := []string{"absent", "0000000", ids[0][:6], ids[6][:7], file[:7]}

	s := tasktest.Sandbox(t)
	urls := []string{repository.Dir}
	for name, options := range servers {
		// TestEveryKindOfServer reads the packs of each kind.
		if tasktest.Long() || name == "modern" || name == "oldest" {
			urls = append(urls, s.Git.Serve(name, repository.Dir, options))
		}
	}
	client := gitsource.Client{AllowLocal: true}
	for _, url := range urls {
		tasktest.Equal(t, tasktest.Must(client.Resolve(t.Context(), url, "HEAD")), ids[7])
		for revision, want := range found {
			got, err := client.Resolve(t.Context(), url, revision)
			tasktest.NoError(t, err)
			tasktest.Equal(t, got, want)
		}
		for _, revision := range unknown {
			_, err := client.Resolve(t.Context(), url, revision)
			wantError(t, err, gitsource.ErrUnknownCommit)
		}
	}

	runGit(repository, "symbolic-ref HEAD refs/heads/unborn")
	for _, url := range urls {
		got, err := client.Resolve(t.Context(), url, ids[1][:7])
		tasktest.NoError(t, err)
		tasktest.Equal(t, got, ids[1])
	}
	runGit(repository, "update-ref --no-deref HEAD "+ids[6])
	tasktest.Equal(t, tasktest.Must(client.Resolve(t.Context(), repository.Dir, ids[6][:7])), ids[6])

	_, err := client.Resolve(t.Context(), repository.Dir, "main~1")
	expect.Reason(t, err, reason.RequestFailed, "not a commit id, a tag or a branch")
}

func TestResolveInAnEmptyRepository(t *testing.T) {
	t.Parallel()
	s, repository := tasktest.Sandbox(t), tasktest.Must(sandbox.NewRepository(t.TempDir()))
	for name, options := range servers {
		_, err := gitsource.Client{}.Resolve(t.Context(), s.Git.Serve(name, repository.Dir, options), "abcdef0")
		wantError(t, err, gitsource.ErrUnknownCommit)
	}
}

// collidingCommits returns the texts of two commits whose ids share their first seven digits.
func collidingCommits(tree string) []string {
	const format = "tree %s\nauthor A <a@example.com> 1 +0000\ncommitter A <a@example.com> 1 +0000\n\nChange %d\n"
	byShortID := map[string]string{}
	for i := 0; ; i++ {
		text := fmt.Sprintf(format, tree, i)
		id := fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "commit %d\x00%s", len(text), text)))
		if other, collides := byShortID[id[:7]]; collides {
			return []string{other, text}
		}
		byShortID[id[:7]] = text
	}
}

func TestAmbiguousShortID(t *testing.T) {
	t.Parallel()
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{}))
	var ids []string
	for i, text := range collidingCommits(tasktest.Must(repository.Git("rev-parse", "main^{tree}"))) {
		path := filepath.Join(tasktest.Dir(t, map[string]string{"commit": text}), "commit")
		ids = append(ids, tasktest.Must(repository.Git("hash-object", "-w", "-t", "commit", path)))
		runGit(repository, fmt.Sprintf("branch twin-%d %s", i, ids[i]))
	}
	url := tasktest.Sandbox(t).Git.Serve("twins", repository.Dir, sandbox.GitOptions{})
	_, err := gitsource.Client{}.Resolve(t.Context(), url, ids[0][:7])
	tasktest.ErrorContains(t, err, "2 commits have an id that begins with it", "give the full id")
	tasktest.Equal(t, errors.Is(err, gitsource.ErrUnknownCommit), false)
	tasktest.Equal(t, tasktest.Must(gitsource.Client{}.Resolve(t.Context(), url, ids[0][:12])), ids[0])
}
