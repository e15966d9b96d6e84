// The shipped tasks share one test package, which runs the binaries that `make nightly` builds. That is much faster
// than linking a test binary for each. A new task keeps its tests in its own directory, as `make new-task` shows.
package tasks_test

import (
	"context"
	"path/filepath"
	"sync"
	"testing"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var binaries = sync.OnceValues(func() (string, error) {
	root, _ := checkout.Find()
	return root.BuildTasks(context.Background())
})

// runTask is tasktest.Run for one of the shipped tasks.
func runTask(t testing.TB, name string, env []string, args ...string) tasktest.Outcome {
	t.Helper()
	dir, err := binaries()
	tasktest.NoError(t, err)
	return tasktest.RunProgram(t, filepath.Join(dir, name), env, args...)
}
