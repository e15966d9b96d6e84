// Package checkout finds this project's working tree and builds its tasks.
package checkout

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/nightshift/nightshift/pkg/version"
)

// stripped tells the linker to leave out the symbols and the debug information.
const stripped = "-s -w"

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

// TaskPackages lists the tasks as the go command names them.
func (c Checkout) TaskPackages() ([]string, error) {
	packages, err := c.Tasks()
	for i, name := range packages {
		packages[i] = "./tasks/" + name
	}
	return packages, err
}

// Build compiles packages, reproducibly, into the directory out. env adds NAME=value pairs such as GOARCH=arm64.
func (c Checkout) Build(ctx context.Context, out string, env []string, packages ...string) error {
	return c.build(ctx, out, env, slices.Concat([]string{"-ldflags=" + stripped}, packages))
}

// BuildStamped is Build for programs that are shipped. Each reports its Version for the release number.
func (c Checkout) BuildStamped(ctx context.Context, out string, env []string, number string, programs []Program) error {
	dir, err := os.MkdirTemp("", "nightshift-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	overlay, err := writeOverlay(dir, programs)
	if err != nil {
		return err
	}
	flags, packages := []string{"-overlay=" + overlay}, []string{}
	for _, p := range programs {
		stamp := version.Module + "/pkg/version.stamped=" + p.Version(number)
		flags, packages = append(flags, "-ldflags="+p.Package+"="+stripped+" -X "+stamp), append(packages, p.Package)
	}
	return c.build(ctx, out, env, slices.Concat(flags, packages))
}

// writeOverlay returns the path of a file in dir, by which Go finds the programs' unsaved sources.
func writeOverlay(dir string, programs []Program) (string, error) {
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for _, p := range programs {
		for file, content := range p.unsaved {
			overlay.Replace[file] = filepath.Join(dir, fmt.Sprintf("%x.go", sha256.Sum256(content)))
			if err := os.WriteFile(overlay.Replace[file], content, 0o600); err != nil {
				return "", err
			}
		}
	}
	text, err := json.Marshal(overlay)
	path := filepath.Join(dir, "overlay.json")
	return path, cmp.Or(err, os.WriteFile(path, text, 0o600))
}

// BuildTasks compiles the tasks and returns their directory.
func (c Checkout) BuildTasks(ctx context.Context, env ...string) (string, error) {
	dir, err := c.CacheDir(env...)
	if err != nil {
		return "", err
	}
	packages, err := c.TaskPackages()
	if err != nil {
		return "", err
	}
	c.listSources()
	return dir, c.Build(ctx, dir, env, packages...)
}

// CacheDir returns a directory for the binaries of one way of building. It is in the user's cache, so that Go links
// again only what has changed.
func (c Checkout) CacheDir(way ...string) (string, error) {
	cache, err := cacheRoot()
	key := sha256.Sum256(fmt.Append(nil, c, way))
	return filepath.Join(cache, fmt.Sprintf("%x", key[:8])), err
}

func cacheRoot() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	root := filepath.Join(cache, "nightshift", "tasks")
	return root, os.MkdirAll(root, 0o777)
}

// listSources looks at all that the tasks are built from. `go test` does not see what another process reads, so without
// this it would reuse the result of a test that runs the tasks after they had changed.
func (c Checkout) listSources() {
	_, _ = os.Stat(c.Path("go.mod"))
	for _, dir := range []string{"pkg", "tasks"} {
		_ = filepath.WalkDir(c.Path(dir), func(string, fs.DirEntry, error) error { return nil })
	}
}

func (c Checkout) build(ctx context.Context, out string, env, args []string) error {
	// From another file system Go copies a binary into place, and later takes one that a kill cut short as up to date.
	if cache, err := cacheRoot(); err == nil && filepath.Dir(out) == cache {
		env = slices.Concat(env, []string{"GOTMPDIR=" + cache})
	}
	_, err := c.run(ctx, env, "go", append([]string{"build", "-trimpath", "-buildvcs=false", "-o", out + "/"}, args...)...)
	return err
}

// run returns the standard output of a program that it runs in the working tree.
func (c Checkout) run(ctx context.Context, env []string, program string, args ...string) ([]byte, error) {
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Stderr = string(c), &complaint
	command.Env = slices.Concat(command.Environ(), []string{"CGO_ENABLED=0"}, env)
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s in %s: %w\n%s", program, args[0], c, err, &complaint)
	}
	return out, nil
}

// Git returns what git prints in the working tree, or "" if it has no answer.
func (c Checkout) Git(ctx context.Context, args ...string) string {
	out, _ := c.run(ctx, nil, "git", args...)
	return string(bytes.TrimSpace(out))
}
