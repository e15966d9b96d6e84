package e2e

import (
	"os"
	"path/filepath"
	"sync"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// fork is a copy of the working tree as `make publish` left it.
var fork = sync.OnceValue(func() string {
	dir := filepath.Join(work, "fork")
	tasktest.Must(run("", "sh", "-ec", `mkdir "$1"; cd ..
cp -r hack images pipelines pkg tasks go.mod go.sum Makefile "$1"
cp -r "$2/images" "$2/pipelines" "$2/tasks" "$1"`, "-", dir, filepath.Join(work, "catalog")))
	return dir
})

var generating sync.Mutex

// generate runs make generate on an edit of the nightly's Pipeline, and returns a directory with the Pipelines.
func generate(edit func(pipeline string) string) string {
	generating.Lock()
	defer generating.Unlock()
	file := filepath.Join("pipelines", fivePods, fivePods+".yaml")
	edited := edit(string(tasktest.Must(os.ReadFile(filepath.Join(work, "catalog", file)))))
	out := tasktest.Must(os.MkdirTemp(work, "generated-"))
	tasktest.Must(run(edited, "sh", "-ec", `cd "$1"; cat >"$2"; make -s generate; cp -r pipelines "$3"`,
		"-", fork(), file, out))
	return out
}
