package cli_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/hack/internal/cli"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// nightshift runs a command line, whose words are separated by spaces; more may follow as they are.
func nightshift(t testing.TB, stdin, line string, more ...string) tasktest.Outcome {
	var stdout, stderr strings.Builder
	code := cli.Execute(t.Context(), append(strings.Fields(line), more...), strings.NewReader(stdin), &stdout, &stderr)
	return tasktest.Outcome{Code: code, Stdout: stdout.String(), Log: stderr.String()}
}

// output is what a command that must succeed prints.
func output(t testing.TB, line string, more ...string) string {
	t.Helper()
	outcome := nightshift(t, "", line, more...)
	outcome.Log += outcome.Stdout
	outcome.Succeeded(t)
	return outcome.Stdout
}

// pick returns a part of some JSON, on one line.
func pick(text, path string) string { return gjson.Get(text, path+"|@ugly").Raw }

func TestMain(m *testing.M) {
	// No test may find the developer's own cluster or credentials.
	for _, name := range []string{"KUBECONFIG", "AUTHFILE"} {
		_ = os.Setenv(name, os.DevNull)
	}
	for _, name := range []string{"NIGHTSHIFT_NAMESPACE", "NIGHTSHIFT_STREAM", "NIGHTSHIFT_CONFIG"} {
		_ = os.Unsetenv(name)
	}
	// As after an install: in a checkout, each rehearsal would ask Go to build the tasks again.
	remove := installTasks()
	if err := os.Chdir(os.TempDir()); err != nil {
		panic(err)
	}
	code := m.Run()
	remove()
	os.Exit(code)
}

var root = tasktest.Must(filepath.Abs("../../..")) + "/"

// installTasks links the working tree's tasks beside the test binary, and returns what takes them away again.
func installTasks() (remove func()) {
	tree, _ := checkout.Find()
	built := tasktest.Must(tree.BuildTasks(context.Background()))
	beside := filepath.Dir(tasktest.Must(os.Executable()))
	programs := tasktest.Must(os.ReadDir(built))
	for _, program := range programs {
		if err := os.Symlink(filepath.Join(built, program.Name()), filepath.Join(beside, program.Name())); err != nil {
			panic(err)
		}
	}
	return func() {
		for _, program := range programs {
			_ = os.Remove(filepath.Join(beside, program.Name()))
		}
	}
}

func TestUsage(t *testing.T) {
	for _, line := range []string{
		"rehearse --nope", "rehearse -o xml", "rehearse -p dryrun=true", "rehearse -p dryRun", "rehearse file.yaml", "nope",
		"rollout undo --cluster a --image example.com/a:b", "status --stream a/b --controller http://127.0.0.1:1",
	} {
		outcome := nightshift(t, "", line)
		tasktest.Equal(t, outcome.Code, 2)
		tasktest.Contains(t, outcome.Log, "--help")
	}
}
