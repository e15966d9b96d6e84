package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	ociv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/checkout"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A clone is a copy of the working tree, in which a test may run make as a maintainer would.
type clone struct {
	t   *testing.T
	dir string
	env []string
}

func newClone(t *testing.T) clone {
	root, _ := checkout.Find()
	c := clone{t: t, dir: t.TempDir()}
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		c.env = append(c.env, name+"="+strings.TrimSpace(string(tasktest.Must(exec.Command("go", "env", name).Output()))))
	}
	c.env = append(c.env, "GOPROXY=off", "CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false", "HOME="+t.TempDir(), "PATH="+os.Getenv("PATH"),
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com")
	for _, dir := range []string{"hack", "images", "pipelines", "pkg", "tasks"} {
		tasktest.NoError(t, os.CopyFS(filepath.Join(c.dir, dir), os.DirFS(root.Path(dir))))
	}
	for _, file := range []string{"go.mod", "go.sum", "Makefile", "LICENSE", "catalog.yaml", ".gitignore"} {
		c.write(file, string(tasktest.ReadFile(t, root.Path(file))))
	}
	c.must("git init -q -b main && git add . && git commit -qm Start")
	return c
}

func (c clone) run(script string) (stdout string, err error) {
	var complaint strings.Builder
	shell := exec.CommandContext(c.t.Context(), "sh", "-ec", script)
	shell.Dir, shell.Env, shell.Stderr = c.dir, c.env, &complaint
	out, err := shell.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", script, err, out, complaint.String())
	}
	return string(out), err
}

func (c clone) must(script string) string {
	c.t.Helper()
	out, err := c.run(script)
	tasktest.NoError(c.t, err)
	return out
}

func (c clone) fails(script string, phrases ...string) {
	c.t.Helper()
	_, err := c.run(script)
	tasktest.ErrorContains(c.t, err, phrases...)
}

func (c clone) read(name string) string { return string(tasktest.ReadFile(c.t, c.dir, name)) }

func (c clone) write(name, text string) {
	tasktest.NoError(c.t, catalog.Files{name: []byte(text)}.Write(c.dir))
}

const onePlatform = " PLATFORMS=linux/" + runtime.GOARCH

func TestNewTask(t *testing.T) {
	c := newClone(t)
	stanza := c.must("make -s new-task NAME=count-images")
	c.fails("make -s new-task NAME=count-images", "file exists")
	c.fails("make -s new-task NAME='../a b'", "cannot name a task")
	c.must("make -s generate && go test ./tasks/count-images && make -s images" + onePlatform + " && test -f dist/images/count-images/index.json")
	tasktest.Equal(t, c.must("git status --short --untracked-files"), ` M catalog.yaml
?? tasks/count-images/README.md
?? tasks/count-images/count-images.yaml
?? tasks/count-images/main.go
?? tasks/count-images/main_test.go
`)
	tasktest.Contains(t, c.read("catalog.yaml"), fmt.Sprintf("%x", sha256.Sum256([]byte(c.read("tasks/count-images/count-images.yaml")))))

	pipeline := "pipelines/" + tekton.File(catalog.Nightly)
	c.write(pipeline, c.read(pipeline)+stanza)
	tasktest.Contains(t, c.must("make -s generate nightly"), "succeeded  count-images")
}

func TestTaskInAnOutsideModule(t *testing.T) {
	c := newClone(t)
	c.write("outside/main.go", strings.ReplaceAll(c.read("hack/internal/catalog/scaffold/main.go.txt"), "TASK", "mine"))
	c.write("outside/go.mod", strings.Replace(c.read("go.mod"), "module "+module, "module example.com/mine", 1)+
		"require "+module+" v0.0.0\nreplace "+module+" => ../\n")
	tasktest.Contains(t, c.must("cp go.sum outside && cd outside && go run . --print-interface"), `"name":"mine"`, `"name":"minimum"`)
}

func TestPublish(t *testing.T) {
	c, s := newClone(t), tasktest.RealisticSandbox(t)
	s.Registry.RequireLogin("user", "secret")
	prefix := s.Registry.Host + "/team"
	c.env = append(c.env, "REGISTRY="+prefix, "AUTHFILE="+s.WriteFile("auth", sandbox.AuthFile(prefix, "user", "secret")))
	c.fails("make -s publish"+onePlatform, "set TASK_GIT_URL")
	c.must("git remote add origin https://user:token@git.example.com/team/nightshift")

	out := t.TempDir()
	printed := c.must("make -s publish VERSION=v1.2.0 OUT=" + out + onePlatform)
	tasktest.Contains(t, printed, `"https://git.example.com/team/nightshift"`, prefix+"/pipeline-nightly-release-tag:1.2.0-")
	tasktest.Equal(t, c.must("git status --short"), "")

	tasktest.Equal(t, c.must("make -s publish VERSION=1.2.0"+onePlatform), printed)
	tasktest.Equal(t, c.read(images.LockFile), string(tasktest.ReadFile(t, out, images.LockFile)))
	pin := tasktest.Must(images.ReadLock(filepath.Join(c.dir, images.LockFile))).Tasks["tag-image"]
	tasktest.Contains(t, c.read("tasks/tag-image/tag-image.yaml"), "image: "+pin.Image)
	tasktest.Contains(t, c.read("pipelines/"+tekton.File(catalog.Nightly)), `default: "`+prefix+`/trusted-artifacts"`, `version: "1.2.0"`, "# For test runs.")
	tasktest.Equal(t, c.must("git commit -qam Publish && make -s generate release-check && git status --short"), "")

	run, err := tekton.Parse[pipelinev1.PipelineRun](t.Context(), []byte(c.must("make -s try"+onePlatform)))
	tasktest.NoError(t, err)
	tasktest.Equal(t, run.Spec.PipelineSpec.Tasks[slices.IndexFunc(run.Spec.PipelineSpec.Tasks, func(use pipelinev1.PipelineTask) bool { return use.Name == "tag-image" })].TaskSpec.Steps[0].Image, pin.Image)
	tasktest.Equal(t, run.Spec.Params[5], tekton.Param("dryRun", "true"))

	c.write("tasks/verify-access/main.go", strings.Replace(c.read("tasks/verify-access/main.go"), "konflux.References\n", "konflux.References\nExtra string\n", 1))
	c.fails("make -s release-check", "verify-access has outgrown its pinned image")
}

func TestImagesAreSmallAndReproducible(t *testing.T) {
	command, platforms := "make -s images"+onePlatform, 1
	if tasktest.Long() {
		command, platforms = "make -s images", 2
	}
	first, second := newClone(t), newClone(t)
	second.must("git commit -q --allow-empty -m Another")
	tasktest.Equal(t, first.must(command), second.must(command))

	for _, dir := range tasktest.Must(filepath.Glob(filepath.Join(first.dir, "dist/images/*"))) {
		found := tasktest.Must(partial.FindImages(tasktest.Must(innerIndex(dir)), func(ociv1.Descriptor) bool { return true }))
		tasktest.Equal(t, len(found), platforms)
		for _, image := range found {
			size := int64(0)
			for _, layer := range tasktest.Must(image.Manifest()).Layers {
				size += layer.Size
			}
			if size > 10_000_000 {
				t.Errorf("%s takes %d bytes", filepath.Base(dir), size)
			}
			tasktest.Equal(t, tasktest.Must(image.ConfigFile()).Config.User, "65532:65532")
		}
	}
}

func innerIndex(dir string) (ociv1.ImageIndex, error) {
	outer := tasktest.Must(layout.ImageIndexFromPath(dir))
	return outer.ImageIndex(tasktest.Must(outer.IndexManifest()).Manifests[0].Digest)
}
