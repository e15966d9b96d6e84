package main

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const recipe = "samples/Containerfile"

var committed = time.Unix(1000000000, 0)

func buildArguments(image string, at changelog.Point) []string {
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

func TestTheRecipeRendersWhatTheLibraryDoes(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the recipe is written for the date of Linux")
	}
	const image = "registry.invalid/widget:1"
	at := changelog.Point{Commit: strings.Repeat("1", 40)}
	for _, url := range []string{"https://git.invalid/a/b", "https://user:secret@git.invalid/a/b.git/"} {
		at.Repository = url
		dir, printed, err := runRecipe(t, buildArguments(image, at))
		tasktest.Equal(t, printed, "")
		tasktest.NoError(t, err)
		want := tasktest.Must(changelog.References("widget", image, at, committed))
		tasktest.Equal(t, string(tasktest.ReadFile(t, dir, changelog.ReferencesPath)), string(want))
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

// A builder is buildah, with a store of its own.
type builder struct{ program, store string }

func (b builder) run(t *testing.T, args ...string) {
	t.Helper()
	store := []string{"--storage-driver=vfs", "--root=" + b.store + "/root", "--runroot=" + b.store + "/run"}
	tasktest.Command(t, nil, b.program, append(store, args...)...)
}

// build makes each stage one layer, as Konflux does.
func (b builder) build(t *testing.T, image, containerfile, context string, arguments ...string) {
	t.Helper()
	args := []string{"build", "--isolation=chroot", "--layers=false", "--pull-never", "-t", image, "-f", containerfile}
	for _, argument := range arguments {
		args = append(args, "--build-arg="+argument)
	}
	b.run(t, append(args, context)...)
}

// buildBase makes an image of busybox alone, so that nothing is pulled.
func (b builder) buildBase(t *testing.T) (image string) {
	busybox := tasktest.ReadFile(t, tasktest.Witness(t, "busybox"))
	if tasktest.Must(elf.NewFile(bytes.NewReader(busybox))).Section(".interp") != nil {
		t.Fatal("this busybox needs shared libraries: install busybox-static")
	}
	dir := tasktest.Dir(t, map[string]string{"Containerfile": `FROM scratch
COPY busybox /bin/busybox
RUN ["/bin/busybox", "--install", "-s", "/bin"]`})
	tasktest.NoError(t, os.WriteFile(filepath.Join(dir, "busybox"), busybox, 0o700))
	b.build(t, "localhost/base", filepath.Join(dir, "Containerfile"), dir)
	return "localhost/base"
}

func TestOcMakesAChangelogOfWhatTheRecipeBuilds(t *testing.T) {
	if !tasktest.Long() {
		t.Skip("NIGHTSHIFT_LONG_TESTS is not set")
	}
	oc := tasktest.Witness(t, "oc")
	b := builder{program: tasktest.Witness(t, "buildah"), store: t.TempDir()}
	base := b.buildBase(t)
	s := tasktest.Sandbox(t)
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(),
		sandbox.Commit{Message: "Start"}, sandbox.Commit{Message: "WID-7: turn faster (#12)"}))
	url := s.Git.Serve("acme/widget", repository.Dir, sandbox.GitOptions{})

	var images []string
	for _, commit := range repository.Commits {
		image := s.Registry.Host + "/acme/widget:" + commit
		arguments := buildArguments(image, changelog.Point{Repository: url, Commit: commit})
		source := tasktest.Dir(t, map[string]string{"operator": commit})
		b.build(t, image, tasktest.Must(filepath.Abs(recipe)), source, append(arguments, "BASE_IMAGE="+base)...)
		b.run(t, "push", "--tls-verify=false", image)
		images = append(images, image)
	}
	// The base, and the one that the file shares with the operator.
	pushed := tasktest.Must(remote.Image(tasktest.Must(name.ParseReference(images[1]))))
	tasktest.Equal(t, len(tasktest.Must(pushed.Layers())), 2)

	printed := tasktest.Command(t, nil, oc, "adm", "release", "info", "--insecure", "--changelog="+t.TempDir(),
		"-o", "json", images[0], images[1])
	tasktest.Equal(t, gjson.Get(printed, "[to.name,to.created,updatedImages.0.commits.#.pullID]|@ugly").Raw,
		`["widget-`+repository.Tip()[:10]+`","2001-09-09T01:46:40Z",[12]]`)
}
