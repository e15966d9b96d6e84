//go:build long

package tasks_test

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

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

func TestReleaseManifests_OcMakesAChangelogOfWhatTheRecipeBuilds(t *testing.T) {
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
		arguments := buildArguments(image, nightly.Source{Repository: url, Commit: commit})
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
