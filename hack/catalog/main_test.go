package main

import (
	"context"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/task/exit"
	"github.com/nightshift/nightshift/pkg/version"
)

func TestOnePodGoesAndComesBack(t *testing.T) {
	const onePod = "pipelines/nightly-release-tag-single-pod"
	y := newToy(t)
	y.must("generate")
	y.commit()
	const foreign = "{name: theirs, taskRef: {name: theirs}}, "
	y.replace(toyPipeline, "tasks: [", "tasks: ["+foreign)
	for range 2 {
		y.run(t.Context(), "generate").Succeeded(t, onePod+" is removed", "task theirs")
	}
	tasktest.Contains(t, y.changes(), " D "+onePod+"/README.md", " D "+onePod+"/nightly")
	published := y.run(t.Context(), "publish", "--out="+t.TempDir())
	published.Succeeded(t, "task theirs of pipelines/nightly-release-tag is not pinned")
	tasktest.Lacks(t, published.Log, "pipeline-nightly-release-tag-single-pod")

	y.replace(toyPipeline, foreign, "")
	y.must("generate")
	tasktest.Equal(t, y.changes(), "")
}

func TestTry(t *testing.T) {
	y := newToy(t)
	storage := y.registry + "/mine"
	run, err := tekton.Parse[pipelinev1.PipelineRun](t.Context(), []byte(y.must("try", "--oci-storage="+storage)))
	tasktest.NoError(t, err)
	image := run.Spec.PipelineSpec.Tasks[0].TaskSpec.Steps[0].Image
	tasktest.Contains(t, image, y.registry+":greet-world-"+version.Release+"-")
	tasktest.Equal(t, run.Spec.Params, pipelinev1.Params{tekton.Param("ociStorage", storage)})
	tasktest.Equal(t, y.changes(), "")
}

func TestRefusals(t *testing.T) {
	y := newToy(t)
	y.refuses("must be a registry and a path", "publish", "--registry=")
	y.refuses("must be a registry and a path", "publish", "--registry="+y.sandbox.Registry.Host)
	y.refuses("OCI_STORAGE must be", "publish", "--oci-storage=artifacts")
	y.refuses("has no heading ## 0.9.0", "release", "--version=0.9.0")
	y.refuses("must be semver", "publish", "--version=1.2")
	y.refuses("without a +", "publish", "--version=1.2.0+build")
	y.refuses("set TASK_GIT_URL", "publish", "--git-url=ssh://localhost/toy")
	y.refuses("is not a platform", "images", "--platforms=arm64")
	y.refuses("no platform was named", "images", "--platforms=,")
	y.refuses("there is no pipelines/absent", "try", "--pipeline=absent")
	tasktest.Equal(t, y.run(t.Context(), "pubilsh").Code, exit.Usage)

	y.replace(toyPipeline, "{name: greet-world}", `{resolver: git, params: [
    {name: url, value: $(params.taskGitUrl)}, {name: pathInRepo, value: tasks/absent/absent.yaml}]}`)
	y.replace(toyPipeline, "    # This comment stays.", "    - name: taskGitUrl\n      default: none")
	y.refuses("does not refer to a directory", "publish")
	y.replace(toyPipeline, "- name: ociStorage\n      default: empty", "- {name: ociStorage} # $(params.ociStorage)")
	y.refuses("needs its default on a line of its own", "publish")
	y.git("checkout -q --detach")
	y.refuses("set TASK_GIT_REVISION", "publish")

	y.replace("tasks/greet-world/main.go", "greet-world", "other")
	y.refuses("must have its directory's name", "generate")
	y.replace("tasks/greet-world/main.go", `"{`, `"Hello`)
	y.refuses("does not call task.Main", "generate")
	t.Chdir(t.TempDir())
	tasktest.Contains(t, y.run(t.Context(), "generate").Log, "run this in a checkout")
}

func TestNamesOfNewTasks(t *testing.T) {
	y := newToy(t)
	for _, name := range []string{"../a b", "Capital", "two--dashes", "testdata", strings.Repeat("a", 59)} {
		y.refuses("use lower-case letters", "new-task", name)
	}
	y.refuses("exists already", "new-task", "greet-world")
	y.refuses("write nightshift.tag-image", "new-task", "tag-images")
	y.refuses("write nightshift.greet-world", "new-task", "greet-word")
	// Here only the new task would complain, since a longer name allows more wrong letters.
	y.refuses("write nightshift.greet-world-wide", "new-task", "greet-world-wide")

	tasktest.Contains(t, y.must("new-task", "check-labels"), "tasks/check-labels/check-labels.yaml")
	tasktest.Equal(t, y.changes(), "?? tasks/check-labels/\n")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestLostOutputIsAFailure(t *testing.T) {
	newToy(t)
	for _, line := range []string{"images", "try", "publish", "new-task check-labels"} {
		var log strings.Builder
		code := execute(t.Context(), strings.Fields(line), console{out: fullDisk{}, log: &log})
		tasktest.Equal(t, code, exit.Failed)
		tasktest.Contains(t, log.String(), "writing to standard output: no space left")
	}
}

func (y toy) wantStopped(outcome tasktest.Outcome) {
	y.t.Helper()
	tasktest.Equal(y.t, outcome.Code, exit.Unavailable)
	tasktest.Equal(y.t, outcome.Stdout, "")
	tasktest.Equal(y.t, y.changes(), "")
}

// The signal comes when the tasks have been built, so that no program or request is left to notice it.
func TestStoppedBeforeWriting(t *testing.T) {
	y := newToy(t)
	c := tasktest.Must(catalog.Load(t.Context(), tasktest.Must(findRoot())))
	built := tasktest.Must(c.Images(t.Context(), hostPlatform, "", io.Discard))
	stopped, stop := context.WithCancel(t.Context())
	stop()

	y.wantStopped(y.run(stopped, "new-task", "check-labels"))
	tasktest.ErrorContains(t, generate{}.Run(stopped, c, console{}), "canceled")
	tasktest.ErrorContains(t, catalog.WriteLayout(stopped, "dist", built["greet-world"]), "canceled")
	tasktest.ErrorContains(t, console{out: os.Stdout}.print(stopped, ""), "canceled")
	tasktest.Equal(t, y.changes(), "")
}
