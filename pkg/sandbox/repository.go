package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Commit describes one commit of a new repository.
type Commit struct {
	// Parents are positions in the list, before this one. With none, the commit follows the one before it.
	Parents []int
	Message string
	// Time is an hour after the commit before if zero.
	Time time.Time
	// Files are added to the first parent's.
	Files map[string]string
	// Removed are the paths of the first parent's files that the commit deletes.
	Removed []string
	// Tags are lightweight.
	Tags []string
}

// Repository is a bare git repository.
type Repository struct {
	Dir string
	// Commits are the ids, in the order given. The last is the tip of main.
	Commits []string
}

// NewRepository makes a repository in dir. Its ids depend only on the commits.
func NewRepository(dir string, commits ...Commit) (*Repository, error) {
	r := &Repository{Dir: dir}
	if err := initBare(dir); err != nil {
		return nil, err
	}
	ids, err := r.git(importScript(commits),
		"-c", "fastimport.unpackLimit=0", "-c", "core.fsync=none", "fast-import", "--quiet")
	r.Commits = strings.Fields(ids)
	return r, err
}

// initBare does what `git init --bare` does, without the cost of a process.
func initBare(dir string) error {
	for _, inner := range []string{"objects/info", "objects/pack", "refs/heads", "refs/tags"} {
		if err := os.MkdirAll(filepath.Join(dir, inner), 0o700); err != nil {
			return err
		}
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte("[core]\nrepositoryformatversion = 0\nbare = true\n"), 0o600))
}

// importScript returns the input for git fast-import, which then prints each commit's id.
func importScript(commits []Commit) []byte {
	var script bytes.Buffer
	at := time.Date(2026, time.September, 1, 0, 0, 0, 0, time.UTC)
	for i, c := range commits {
		mark := i + 1 // Marks count from 1.
		at = cmp.Or(c.Time, at.Add(time.Hour))
		message := cmp.Or(c.Message, fmt.Sprintf("Change %d", i))
		fmt.Fprintf(&script, "commit refs/heads/main\nmark :%d\n", mark)
		fmt.Fprintf(&script, "committer Sandbox <sandbox@example.com> %d +0000\n", at.Unix())
		fmt.Fprintf(&script, "data %d\n%s\n", len(message), message)
		for n, parent := range c.Parents {
			command := "merge"
			if n == 0 {
				command = "from"
			}
			fmt.Fprintf(&script, "%s :%d\n", command, parent+1)
		}
		for _, path := range slices.Sorted(maps.Keys(c.Files)) {
			fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", path, len(c.Files[path]), c.Files[path])
		}
		for _, path := range c.Removed {
			fmt.Fprintf(&script, "D %s\n", path)
		}
		fmt.Fprintf(&script, "\nget-mark :%d\n", mark)
		for _, tag := range c.Tags {
			fmt.Fprintf(&script, "reset refs/tags/%s\nfrom :%d\n", tag, mark)
		}
		if i > 0 && len(c.Parents) > 0 && !slices.Contains(c.Parents, i-1) {
			// main leaves the commit before this one, so a branch keeps it reachable.
			fmt.Fprintf(&script, "reset refs/heads/side-%d\nfrom :%d\n", i-1, mark-1)
		}
	}
	return script.Bytes()
}

// Tip is the last commit's id.
func (r *Repository) Tip() string { return r.Commits[len(r.Commits)-1] }

// Git runs git in the repository, whatever the user's own configuration says, and returns what it printed.
func (r *Repository) Git(args ...string) (string, error) { return r.git(nil, args...) }

func (r *Repository) git(input []byte, args ...string) (string, error) {
	var stderr strings.Builder
	git := exec.Command("git", args...)
	git.Dir = r.Dir
	git.Env = gitEnv()
	git.Stdin = bytes.NewReader(input)
	git.Stderr = &stderr
	out, err := git.Output()
	if err != nil {
		return "", fmt.Errorf("git %s in %s: %w: %s", strings.Join(args, " "), filepath.Base(r.Dir), err, stderr.String())
	}
	return strings.TrimSpace(string(out)), nil
}

func gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_COMMITTER_NAME=Sandbox", "GIT_COMMITTER_EMAIL=sandbox@example.com",
		"MALLOC_TOP_PAD_=4194304", // Otherwise glibc returns zlib's memory after each object, which is slow.
	}
}
