package rehearsal

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/tasks"
)

// FindTasks returns the working tree's tasks, or else the embedded Tasks and the binaries beside this one.
func FindTasks(ctx context.Context) (definitions fs.FS, binaries string, err error) {
	if root, found := checkout.Find(); found {
		binaries, err = root.BuildTasks(ctx)
		return os.DirFS(root.Path("tasks")), binaries, err
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	return tasks.Files, filepath.Dir(self), err
}
