// Package checkout finds this project's working tree and builds its tasks.
package checkout

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Checkout is the root directory of a working tree.
type Checkout string

// Find returns the working tree that holds the current directory, if there is one.
func Find() (Checkout, bool) {
	dir, err := os.Getwd()
	for ; err == nil; dir = filepath.Dir(dir) {
		if exists(dir, "go.mod") && exists(dir, "tasks/embed.go") && exists(dir, "pipelines/embed.go") {
			return Checkout(dir), true
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return "", false
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// Path returns a path within the working tree.
func (c Checkout) Path(path ...string) string {
	return filepath.Join(append([]string{string(c)}, path...)...)
}

// Tasks lists the directories of tasks/ that hold Go code.
func (c Checkout) Tasks() (names []string, err error) {
	entries, err := os.ReadDir(c.Path("tasks"))
	for _, entry := range entries {
		if exists(c.Path("tasks", entry.Name(), "main.go")) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Build compiles packages, reproducibly, into the directory out. env adds NAME=value pairs such as GOARCH=arm64.
func (c Checkout) Build(ctx context.Context, out string, env []string, packages ...string) error {
	args := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", out + string(filepath.Separator)}
	build := exec.CommandContext(ctx, "go", append(args, packages...)...)
	build.Dir, build.Env = string(c), append(append(os.Environ(), "CGO_ENABLED=0"), env...)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building in %s: %w\n%s", c, err, output)
	}
	return nil
}

// BuildTasks compiles the tasks and returns their directory. It is in the user's cache, so that Go links again only
// what has changed.
func (c Checkout) BuildTasks(ctx context.Context, env ...string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	key := sha256.Sum256(fmt.Append(nil, c, env))
	dir := filepath.Join(cache, "nightshift", "tasks", fmt.Sprintf("%x", key[:8]))
	names, err := c.Tasks()
	if err != nil {
		return "", err
	}
	for i, name := range names {
		names[i] = "./tasks/" + name
	}
	return dir, c.Build(ctx, dir, env, names...)
}
