package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestTaskPrintsTheTaskOfABinary(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(filepath.Dir(tasktest.Must(os.Executable())), "tag-image")
	printed := output(t, "task --image example.com/mine:1 --command /ko-app/mine", binary)
	tasktest.Contains(t, printed, "kind: Task", "image: example.com/mine:1", "- /ko-app/mine", "--dryRun=$(params.dryRun)")
	tasktest.Lacks(t, printed, "artifacthub.io")

	tasktest.Equal(t, nightshift(t, "", "task --image mine", binary).Code, 2)
	nightshift(t, "", "task --image example.com/mine:1", tasktest.Witness(t, "true")).
		Failed(t, 1, "does not call task.Main")
	nightshift(t, "", "task --image example.com/mine:1", binary+"-absent").Failed(t, 1, "tag-image-absent")
}
