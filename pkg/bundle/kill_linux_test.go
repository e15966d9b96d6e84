package bundle_test

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nightshift/nightshift/pkg/bundle"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A checkout has the content of each file by its path. The path of a directory ends in a slash.
type checkout map[string]string

func readCheckout(t *testing.T, dir string) checkout {
	found := checkout{}
	tasktest.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir():
			found[path+"/"] = ""
		default:
			found[path] = string(tasktest.ReadFile(t, dir, path))
		}
		return err
	}))
	return found
}

func (c checkout) restore(t *testing.T) (dir string) {
	dir = t.TempDir()
	for _, path := range slices.Sorted(maps.Keys(c)) {
		tasktest.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(path)), 0o700))
		if !strings.HasSuffix(path, "/") {
			tasktest.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte(c[path]), 0o600))
		}
	}
	return dir
}

// A command is one of the edits, with the version to give it.
type command struct{ name, version string }

func (c command) run(dir string, image bundle.Image) (edit *bundle.Edit, err error) {
	release := bundle.Release{Operator: image, Version: c.version}
	switch c.name {
	case "addon":
		edit, err = bundle.NextAddon(dir, release)
	case "bundle":
		edit, err = bundle.Next(dir, release)
	default:
		edit, err = bundle.EditManifest(context.Background(), filepath.Join(dir, extrasPath), image, nil)
	}
	if err != nil {
		return nil, err
	}
	return edit, edit.Write()
}

const tracedArgument = "traced-command"

// The traced process does its work here, because init runs on the first thread, which is the one that is traced.
func init() {
	if len(os.Args) == 5 && os.Args[1] == tracedArgument {
		_, _ = command{os.Args[2], os.Args[3]}.run(os.Args[4], imageA)
		os.Exit(0)
	}
}

// killedStates runs the command for imageA in a process of its own, and stops that before and after each system call.
// It returns each state that the files were in, which are all that a SIGKILL can leave. The last is the final one.
func (c command) killedStates(t *testing.T, start checkout) []checkout {
	runtime.LockOSThread() // Only the thread that starts a process may trace it.
	defer runtime.UnlockOSThread()
	dir, states := start.restore(t), []checkout{}
	process, err := os.StartProcess(tasktest.Must(os.Executable()), []string{"", tracedArgument, c.name, c.version, dir},
		&os.ProcAttr{Files: []*os.File{nil, os.Stderr, os.Stderr}, Sys: &syscall.SysProcAttr{Ptrace: true}})
	if errors.Is(err, syscall.EPERM) {
		t.Skip("this system does not let a process trace its child")
	}
	tasktest.NoError(t, err)
	defer func() { _ = process.Release() }()
	for {
		var status syscall.WaitStatus
		tasktest.Must(syscall.Wait4(process.Pid, &status, 0, nil))
		if now := readCheckout(t, dir); len(states) == 0 || !maps.Equal(now, states[len(states)-1]) {
			states = append(states, now)
		}
		if !status.Stopped() {
			tasktest.Equal(t, status.ExitStatus(), 0)
			return states
		}
		// This drops the runtime's signals, which only ask it to let other goroutines run.
		tasktest.NoError(t, syscall.PtraceSyscall(process.Pid, 0))
	}
}

// NIGHTSHIFT_LONG_TESTS kills each command's second run at each point too, and adds the variants.
func TestRerunAfterAKillEndsAsOneCleanRun(t *testing.T) {
	t.Parallel()
	addon := command{name: "addon"}
	for name, c := range map[string]struct {
		command
		files map[string]string
	}{
		"addon":                {addon, sampleAddon(t)},
		"addon with a version": {command{"addon", "3.9.0"}, sampleAddon(t)},
		"addon, no VERSION":    {addon, sampleAddon(t, "VERSION", "OTHER")},
		"addon, VERSION ahead": {addon, sampleAddon(t, "3.8.5-10\n", "4.0.0\n")},
		"addon, same image": {command{"addon", "3.9.0"},
			sampleAddon(t, "mce/hypershift-rhel9-operator", "team/operator", "33333333", "aaaaaaaa")},
		"bundle":               {command{"bundle", "2.10.6-1"}, sampleBundle(t)},
		"bundle, next build":   {command{"bundle", "5.0.0-205"}, withBuildNumber(t)},
		"bundle, next version": {command{"bundle", "5.0.1-1"}, withBuildNumber(t)},
		"manifest":             {command{name: "manifest"}, sampleBundle(t)},
	} {
		if name != c.name && !tasktest.Long() {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := checkout(c.files).restore(t)
			clean := tasktest.Must(c.run(dir, imageA))
			want := readCheckout(t, dir)
			states := c.killedStates(t, c.files)
			tasktest.Equal(t, states[len(states)-1], want)
			if tasktest.Long() && name == c.name {
				states = c.addKilledReruns(t, states)
			}
			for _, state := range states {
				dir := state.restore(t)
				again, err := c.run(dir, imageA)
				tasktest.NoError(t, err)
				tasktest.Equal(t, readCheckout(t, dir), want)
				if c.name == "addon" {
					tasktest.Equal(t, again.MergeRequest(imageA, nil), clean.MergeRequest(imageA, nil))
				}
			}
		})
	}
}

func (c command) addKilledReruns(t *testing.T, states []checkout) []checkout {
	for _, first := range slices.Clone(states) {
		for _, state := range c.killedStates(t, first) {
			if !slices.ContainsFunc(states, func(known checkout) bool { return maps.Equal(known, state) }) {
				states = append(states, state)
			}
		}
	}
	return states
}

func TestAnotherImageFinishesAKilledAddon(t *testing.T) {
	t.Parallel()
	addon := command{name: "addon"}
	dir := tasktest.Dir(t, sampleAddon(t))
	tasktest.Must(addon.run(dir, imageB))
	want := readCheckout(t, dir)
	for _, state := range addon.killedStates(t, sampleAddon(t)) {
		dir := state.restore(t)
		edit := tasktest.Must(addon.run(dir, imageB))
		if _, finished := state["multicluster-engine/2.10.6-1/"]; finished {
			tasktest.Equal(t, edit.Version, "3.8.5-12")
		} else {
			tasktest.Equal(t, readCheckout(t, dir), want)
		}
	}
}

func TestKillWhileAFailedAddonIsTakenBack(t *testing.T) {
	t.Parallel()
	const obstacle = "multicluster-engine/2.10.6-1"
	addon, blocked := command{name: "addon"}, sampleAddon(t)
	dir := tasktest.Dir(t, blocked)
	tasktest.Must(addon.run(dir, imageA))
	want := readCheckout(t, dir)
	blocked[obstacle] = "in the way"
	for _, state := range addon.killedStates(t, blocked) {
		delete(state, obstacle)
		dir := state.restore(t)
		tasktest.Must(addon.run(dir, imageA))
		tasktest.Equal(t, readCheckout(t, dir), want)
	}
}
