package compat

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A build is one version of the project: its sources, and the directory of its programs.
type build struct {
	root checkout.Checkout
	bin  string
}

func compile(root checkout.Checkout) build {
	bin := tasktest.Must(root.BuildTasks(context.Background()))
	if err := root.Build(context.Background(), bin, nil, "./hack/nightshift"); err != nil {
		panic(err)
	}
	return build{root, bin}
}

var workingTree = sync.OnceValue(func() build {
	root, _ := checkout.Find()
	return compile(root)
})

// command runs outside any checkout, and sees no cluster and no credential but those that env names.
func (b build) command(t *testing.T, env []string, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), filepath.Join(b.bin, program), args...)
	command.Dir = t.TempDir()
	command.Env = append([]string{"HOME=" + command.Dir, "PATH=" + os.Getenv("PATH")}, env...)
	return command
}

// run takes a command line whose words are separated by spaces.
func (b build) run(t *testing.T, line string, env ...string) tasktest.Outcome {
	t.Helper()
	words := strings.Fields(line)
	command := b.command(t, env, words[0], words[1:]...)
	var stdout, log strings.Builder
	command.Stdout, command.Stderr = &stdout, &log
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return tasktest.Outcome{Code: command.ProcessState.ExitCode(), Stdout: stdout.String(), Log: log.String()}
}

// output is what a command line that must succeed prints.
func (b build) output(t *testing.T, line string, env ...string) string {
	t.Helper()
	outcome := b.run(t, line, env...)
	outcome.Succeeded(t)
	return outcome.Stdout
}

func konfluxKubeconfig(s *sandbox.Sandbox) string {
	return s.WriteFile("konflux", s.Konflux.Kubeconfig(sandbox.AdminToken))
}

func ciFlag(s *sandbox.Sandbox) string {
	return " --ci-kubeconfig=" + s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken))
}

// forEachRelease runs test with the directory of each release.
func forEachRelease(t *testing.T, test func(t *testing.T, dir string)) {
	t.Parallel()
	dirs := tasktest.Must(filepath.Glob("testdata/*"))
	if len(dirs) == 0 {
		t.Fatal("no release has been recorded")
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) { test(t, tasktest.Must(filepath.Abs(dir))) })
	}
}

// lastRelease returns the directory of the one release whose offers are kept.
func lastRelease(t *testing.T) string {
	found := tasktest.Must(filepath.Glob(filepath.Join("testdata", "*", interfaceFile)))
	if len(found) != 1 {
		t.Fatalf("want one %s, and found %q", interfaceFile, found)
	}
	return tasktest.Must(filepath.Abs(filepath.Dir(found[0])))
}

// forEachReleaseWith is forEachRelease for a format that the first release did not store.
func forEachReleaseWith(t *testing.T, file string, test func(t *testing.T, dir string)) {
	t.Parallel()
	found := tasktest.Must(filepath.Glob(filepath.Join("testdata", "*", file)))
	if len(found) == 0 {
		t.Fatalf("no release has stored %s", file)
	}
	for _, path := range found {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) { test(t, tasktest.Must(filepath.Abs(dir))) })
	}
}
