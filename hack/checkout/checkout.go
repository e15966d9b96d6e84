// Package checkout finds this project's working tree and builds its tasks.
package checkout

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const (
	// stripped tells the linker to leave out the symbols and the debug information.
	stripped = "-s -w"
	// versionVariable holds the version that a program reports to servers.
	versionVariable = "github.com/nightshift/nightshift/pkg/internal/version.stamped"
)

// Checkout is the root directory of a working tree.
type Checkout string

// Find returns the working tree that holds the current directory, if there is one.
func Find() (Checkout, bool) {
	dir, err := os.Getwd()
	if err != nil {
		return "", false
	}
	for !isRoot(dir) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
	return Checkout(dir), true
}

func isRoot(dir string) bool {
	return exists(dir, "go.mod") && exists(dir, "tasks/embed.go") && exists(dir, "pipelines/embed.go")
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
	return c.build(ctx, out, stripped, env, packages)
}

// BuildTasks compiles the tasks and returns their directory. It is in the user's cache, so that Go links again only
// what has changed.
func (c Checkout) BuildTasks(ctx context.Context, env ...string) (string, error) {
	return c.buildTasks(ctx, stripped, env)
}

// BuildStampedTasks is BuildTasks for binaries that are shipped. They report version to the servers that they call.
func (c Checkout) BuildStampedTasks(ctx context.Context, version string, env ...string) (string, error) {
	return c.buildTasks(ctx, stripped+" -X "+versionVariable+"="+version, env)
}

func (c Checkout) buildTasks(ctx context.Context, ldflags string, env []string) (string, error) {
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
	var packages []string
	for _, name := range names {
		packages = append(packages, "./tasks/"+name)
	}
	c.listSources()
	return dir, c.build(ctx, dir, ldflags, env, packages)
}

// listSources looks at all that the tasks are built from. `go test` does not see what another process reads, so without
// this it would reuse the result of a test that runs the tasks after they had changed.
func (c Checkout) listSources() {
	_, _ = os.Stat(c.Path("go.mod"))
	for _, dir := range []string{"pkg", "tasks"} {
		_ = filepath.WalkDir(c.Path(dir), func(string, fs.DirEntry, error) error { return nil })
	}
}

func (c Checkout) build(ctx context.Context, out, ldflags string, env, packages []string) error {
	args := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=" + ldflags, "-o", out + "/"}
	command := exec.CommandContext(ctx, "go", append(args, packages...)...)
	command.Dir = string(c)
	command.Env = slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, env)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("building in %s: %w\n%s", c, err, output)
	}
	return nil
}
