package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A clone is a copy of the working tree, in which a test may run make as a maintainer would.
type clone struct {
	t   *testing.T
	dir string
	env []string
}

func newClone(t *testing.T) clone {
	if !tasktest.Long() {
		t.Skip("it builds the project again: set NIGHTSHIFT_LONG_TESTS")
	}
	c := clone{t: t, dir: t.TempDir(), env: []string{
		"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"),
		"GOCACHE=" + goEnv("GOCACHE"), "GOMODCACHE=" + goEnv("GOMODCACHE"),
		"GOPROXY=off", "CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false",
	}}
	for _, dir := range []string{"hack", "images", "pipelines", "pkg", "tasks"} {
		tasktest.NoError(t, os.CopyFS(filepath.Join(c.dir, dir), os.DirFS(workingTree.Path(dir))))
	}
	for file := range strings.FieldsSeq("go.mod go.sum Makefile LICENSE CHANGELOG.md catalog.yaml .gitignore") {
		c.write(file, string(tasktest.ReadFile(t, workingTree.Path(file))))
	}
	c.must("git config --global user.name Test && git config --global user.email test@example.com")
	c.must("git init -q -b main && git add . && git commit -qm Start")
	return c
}

// subtest runs test in this clone, with its tracked files as they were. What Go has linked there is used again.
func (c clone) subtest(name string, test func(*testing.T, clone)) {
	c.t.Run(name, func(t *testing.T) {
		c.t = t
		c.must("git reset -q --hard && git clean -qfd")
		test(t, c)
	})
}

func (c clone) shell(script string) *exec.Cmd {
	shell := exec.CommandContext(c.t.Context(), "sh", "-ec", script)
	shell.Dir = c.dir
	shell.Env = c.env
	return shell
}

// must returns what a script that must succeed prints.
func (c clone) must(script string) string {
	c.t.Helper()
	var complaint strings.Builder
	shell := c.shell(script)
	shell.Stderr = &complaint
	out, err := shell.Output()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s%s", script, err, out, complaint.String())
	}
	return string(out)
}

func (c clone) read(name string) string { return string(tasktest.ReadFile(c.t, c.dir, name)) }

func (c clone) write(name, text string) {
	tasktest.NoError(c.t, manifest.Files{name: []byte(text)}.Write(c.t.Context(), c.dir))
}
