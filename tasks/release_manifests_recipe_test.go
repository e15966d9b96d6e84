package tasks_test

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const recipe = "release-manifests/samples/Containerfile"

var committed = time.Unix(1000000000, 0)

func buildArguments(image string, at nightly.Source) []string {
	return []string{
		"COMPONENT=widget", "SOURCE_URL=" + at.Repository, "SOURCE_COMMIT=" + at.Commit,
		"SOURCE_COMMIT_TIME=" + strconv.FormatInt(committed.Unix(), 10), "OUTPUT_IMAGE=" + image,
	}
}

// runRecipe runs the recipe's RUN instruction as a builder does: in sh, with the arguments as its environment.
func runRecipe(t *testing.T, arguments []string) (dir, printed string, err error) {
	joined := strings.ReplaceAll(string(tasktest.ReadFile(t, recipe)), "\\\n", "")
	script := regexp.MustCompile(`(?m)^RUN (.*)`).FindStringSubmatch(joined)[1]
	command := exec.CommandContext(t.Context(), "sh", "-c", script)
	command.Dir = t.TempDir()
	command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "TZ=EST5"}, arguments...)
	out, err := command.CombinedOutput()
	return command.Dir, string(out), err
}

func TestReleaseManifests_TheRecipeRendersWhatTheLibraryDoes(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the recipe is written for the date of Linux")
	}
	const image = "registry.invalid/widget:1"
	at := nightly.Source{Commit: strings.Repeat("1", 40)}
	for _, url := range []string{"https://git.invalid/a/b", "https://user:secret@git.invalid/a/b.git/"} {
		at.Repository = url
		dir, printed, err := runRecipe(t, buildArguments(image, at))
		tasktest.Equal(t, printed, "")
		tasktest.NoError(t, err)
		want := tasktest.Must(changelog.References("widget", image, at, committed))
		tasktest.Equal(t, string(tasktest.ReadFile(t, dir, nightly.ReferencesPath)), string(want))
	}

	for _, wrong := range []string{
		"SOURCE_URL=git@git.invalid:a/b", "SOURCE_COMMIT=main", "SOURCE_COMMIT=" + at.Commit + "\n",
		"SOURCE_COMMIT_TIME=", "OUTPUT_IMAGE=", `OUTPUT_IMAGE=a"b`, "COMPONENT=Widget",
	} {
		_, printed, err := runRecipe(t, append(buildArguments(image, at), wrong))
		argument, _, _ := strings.Cut(wrong, "=")
		tasktest.ErrorContains(t, err, "exit status 1")
		tasktest.Contains(t, printed, "ERROR: the build argument "+argument+" must be")
		tasktest.Lacks(t, printed, "secret")
	}
}
