// The shipped tasks share one test package, which runs the binaries that `make nightly` builds. That is much faster
// than linking a test binary for each. A new task keeps its tests in its own directory, as `make new-task` shows.
package tasks_test

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var binaries = sync.OnceValues(func() (string, error) {
	root, _ := checkout.Find()
	return root.BuildTasks(context.Background())
})

// runTask is tasktest.Run for one of the shipped tasks. Whatever the test is about, a refusal must have a reason.
func runTask(t testing.TB, name string, env []string, args ...string) tasktest.Outcome {
	t.Helper()
	dir, err := binaries()
	tasktest.NoError(t, err)
	outcome := tasktest.RunProgram(t, filepath.Join(dir, name), env, args...)
	if outcome.Code == 1 && outcome.Reason() == "" && runsForARelease(name, args) {
		t.Errorf("%s refused with no reason to record on the Release:\n%s", name, outcome.Log)
	}
	return outcome
}

// runsForARelease is false for the tasks of a CronJob, and for the check of one file.
func runsForARelease(name string, args []string) bool {
	isFile := func(arg string) bool { return arg == "--file" || strings.HasPrefix(arg, "--file=") }
	return !slices.Contains([]string{"promote-accepted", "prune-nightlies", "watch-stream"}, name) &&
		!slices.ContainsFunc(args, isFile)
}
