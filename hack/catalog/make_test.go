package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

// These tests run make on the real tasks. They share one clone, because linking takes most of their time.
func TestMake(t *testing.T) {
	c := newClone(t)
	c.subtest("images", testImages)
	c.subtest("release", testReleaseWorkflow)
	c.subtest("Containerfile", testContainerfile)
	c.subtest("SIGTERM", testSIGTERMReachesTheCommand)
	c.subtest("new-task", testNewTask)
	c.subtest("outside module", testTaskInAnOutsideModule)
	c.subtest("dist", testArchive)
	c.subtest("go install", testGoInstall)
}

func testNewTask(t *testing.T, c clone) {
	stanza := c.must("make -s new-task NAME=count-images")
	c.must("make -s generate && go test ./tasks/count-images")
	tasktest.Equal(t, c.must("git status --short --untracked-files"), ` M catalog.yaml
 M pkg/task/catalog_generated.go
?? tasks/count-images/README.md
?? tasks/count-images/count-images.yaml
?? tasks/count-images/main.go
?? tasks/count-images/main_test.go
`)
	checksum := sha256.Sum256([]byte(c.read("tasks/count-images/count-images.yaml")))
	tasktest.Contains(t, c.read("catalog.yaml"), fmt.Sprintf("%x", checksum))

	pipeline := "pipelines/" + tekton.File(catalog.Nightly)
	c.write(pipeline, c.read(pipeline)+stanza)
	tasktest.Contains(t, c.must("make -s generate nightly"), "succeeded  count-images")
}

// The module is outside the checkout, and has only the installed command.
func testTaskInAnOutsideModule(t *testing.T, c clone) {
	c.must("make -s build")
	outside := c
	outside.dir = t.TempDir()
	for _, name := range []string{"main.go", "main_test.go"} {
		outside.write(name, strings.ReplaceAll(c.read("hack/internal/catalog/scaffold/"+name+".txt"), "TASK", "mine"))
	}
	goMod := strings.Replace(c.read("go.mod"), "module "+module, "module example.com/mine", 1)
	outside.write("go.mod", goMod+"require "+module+" v0.0.0\nreplace "+module+" => "+c.dir+"\n")
	outside.write("go.sum", c.read("go.sum"))
	outside.must("go test -vet=off . && go build -o built-here .")

	const image = "example.com/team/mine:1.0"
	printed := outside.must(c.dir + "/bin/nightshift task built-here --image " + image)
	made := tasktest.Must(tekton.Parse[pipelinev1.Task](t.Context(), []byte(printed)))
	tasktest.Equal(t, made.Name, "mine")
	tasktest.Equal(t, made.Spec.Steps[0].Image, image)
	tasktest.Equal(t, made.Spec.Steps[0].Command, []string{"/mine"})
	// The binary takes every argument that its Task passes.
	values := tekton.Defaults(made.Spec.Params)
	var args []string
	for _, arg := range made.Spec.Steps[0].Args {
		if !strings.HasPrefix(arg, "--results-dir") {
			args = append(args, values.Apply(arg))
		}
	}
	tasktest.Equal(t, tasktest.RunProgram(t, outside.dir+"/built-here", nil, args...).Code, exit.Failed)
}

func testSIGTERMReachesTheCommand(t *testing.T, c clone) {
	s := tasktest.Sandbox(t)
	asked := make(chan bool, 1)
	s.Intercept(func(_ string, _ http.ResponseWriter, r *http.Request, _ http.Handler) {
		select {
		case asked <- true:
		default:
		}
		<-r.Context().Done()
	})
	kubeconfig := s.WriteFile("kubeconfig", s.Konflux.Kubeconfig(sandbox.AdminToken))
	command := c.shell("exec make -s try RELEASE=a/b REGISTRY=" + s.Registry.Host + "/team KUBECONFIG=" + kubeconfig)
	var log strings.Builder
	command.Stderr = &log
	tasktest.NoError(t, command.Start())
	ended := make(chan error)
	go func() { ended <- command.Wait() }()

	select {
	case <-asked:
		tasktest.NoError(t, command.Process.Signal(syscall.SIGTERM))
	case err := <-ended:
		t.Fatalf("it ended before it asked the cluster: %v\n%s", err, &log)
	}
	tasktest.ErrorContains(t, <-ended)
	tasktest.Contains(t, log.String(), "stopped before it had finished")
}
