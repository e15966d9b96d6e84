package gitsource_test

import (
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestSinceAndChangedFilesAgreeWithGit(t *testing.T) {
	t.Parallel()
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(),
		sandbox.Commit{Files: map[string]string{"a/b/c": "1", "a/d": "1", "e": "1"}},
		sandbox.Commit{Files: map[string]string{"a/b/c": "2"}},
		sandbox.Commit{Files: map[string]string{"side": "1"}},
		sandbox.Commit{Files: map[string]string{"a/b": "now a file", "e/f": "now a directory"}, Parents: []int{1}},
		sandbox.Commit{Files: map[string]string{"side": "1"}, Parents: []int{3, 2}},
		sandbox.Commit{}))
	ids := repository.Commits
	s, git := tasktest.Sandbox(t), gitsource.Client{Network: tasktest.Quick}
	for name, options := range map[string]sandbox.GitOptions{"new": {}, "old": {Version0: true, NoFilters: true}} {
		url := s.Git.Serve(name, repository.Dir, options)
		for _, c := range []struct {
			known, line []string
			base        string
		}{
			{[]string{strings.Repeat("1", 40), ids[2]}, []string{ids[5], ids[4], ids[3]}, ids[1]},
			{[]string{ids[3][:10], ""}, []string{ids[5], ids[4]}, ids[3]},
			{[]string{ids[5]}, nil, ids[5]},
			{nil, []string{ids[5], ids[4], ids[3], ids[1], ids[0]}, ""},
		} {
			commits, base, err := git.Since(t.Context(), url, ids[5], c.known)
			tasktest.NoError(t, err)
			var line []string
			for _, commit := range commits {
				line = append(line, commit.ID)
			}
			tasktest.Equal(t, line, c.line)
			tasktest.Equal(t, base, c.base)
		}

		changes, err := git.ChangedFiles(t.Context(), url, ids...)
		tasktest.NoError(t, err)
		for i, paths := range changes {
			byGit := tasktest.Must(repository.Git("diff", "--name-only", "--no-renames", ids[i], ids[i+1]))
			tasktest.Equal(t, strings.Join(paths, "\n"), byGit)
		}
	}
}
