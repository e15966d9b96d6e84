package main

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

const (
	module       = "github.com/nightshift/nightshift"
	hostPlatform = "linux/" + runtime.GOARCH
	toyAdmission = "pipelines/nightly-release-tag/samples/admission.yaml"
	toyPipeline  = "pipelines/nightly-release-tag/nightly-release-tag.yaml"
)

var workingTree, _ = checkout.Find()

// toyFiles is a checkout whose two tasks have no dependencies, so that their images take a moment to build.
var toyFiles = map[string]string{
	"go.mod":             "module " + module + "\n",
	"tasks/embed.go":     "package tasks\n",
	"pipelines/embed.go": "package pipelines\n",
	"images/lock.yaml":   "version: 0.1.0\n",
	"tasks/greet-world/main.go": `package main

import (
	"syscall"
)

func main() { syscall.Write(1, []byte("{\"name\": \"greet-world\", \"memoryMiB\": 64}")) }
`,
	"tasks/wave/main.go": `package main

import (
	"syscall"

	"` + module + `/pkg/hand"
)

func main() { syscall.Write(1, []byte("{\"name\": \"" + hand.Name + "\", \"memoryMiB\": 64}")) }
`,
	"pkg/hand/hand.go":                   "package hand\n\nconst Name = \"wave\"\n",
	"hack/nightshift/main.go":            "package main\n\nfunc main() {}\n",
	"LICENSE":                            "Terms\n",
	".gitignore":                         "/dist/\n",
	"CHANGELOG.md":                       "## 1.2.0\n\n### Gains\n\n- It waves.\n\n## 1.1.0\n\n- It greets.\n",
	"tasks/greet-world/samples/pod.yaml": "spec: {containers: [{name: greet-world}]}\n",
	"pipelines/nightly-release-tag/samples/pipelinerun.yaml": "metadata: {name: toy}\n",
	"pipelines/nightshift.yaml": `{format: 1, namespace: toy, application: toy, components: [{name: toy, stream: a/b}],
prune: false, pipeline: {pods: 5, verified: false, git: {url: "https://example.com/toy", revision: main}}}`,
	toyPipeline: `apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: toy
  labels:
    app.kubernetes.io/version: 0.1.0
  annotations: {tekton.dev/displayName: Toy}
spec:
  params:
    # This comment stays.
    - name: ociStorage
      default: empty
  tasks: [{name: greet, taskRef: {name: greet-world}}]
`,
}

// A toy is a git repository of toyFiles, and the current directory. Its REGISTRY is the sandbox's.
type toy struct {
	t        *testing.T
	sandbox  *sandbox.Sandbox
	registry string
}

func newToy(t *testing.T) toy {
	s := tasktest.Sandbox(t)
	y := toy{t: t, sandbox: s, registry: s.Registry.Host + "/team"}
	s.Registry.RequireLogin("user", "secret")
	unsetenv(t, "VERSION", "TASK_GIT_URL", "TASK_GIT_REVISION", "OCI_STORAGE", "OUT", "PIPELINE", "RELEASE", "COSIGN_KEY")
	// The toy's binaries go with the test, but Go's own cache is shared.
	t.Setenv("GOCACHE", goEnv("GOCACHE"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("REGISTRY", y.registry)
	t.Setenv("AUTHFILE", s.WriteFile("auth", sandbox.AuthFile(y.registry, "user", "secret")))
	t.Setenv("PLATFORMS", hostPlatform)

	t.Chdir(tasktest.Dir(t, toyFiles))
	y.git("init -q -b main")
	y.git("remote add origin " + strings.Replace(s.Git.URL, "://", "://user:token@", 1) + "/toy")
	y.commit()
	return y
}

func goEnv(name string) string {
	return strings.TrimSpace(string(tasktest.Must(exec.Command("go", "env", name).Output())))
}

func (y toy) git(args string) string {
	return tasktest.Command(y.t, nil, "git", strings.Fields(args)...)
}

func (y toy) commit() {
	y.git("add .")
	y.git("-c user.name=Test -c user.email=test@example.com commit -qm Change")
}

// changes is empty if no file has been written since the last commit.
func (y toy) changes() string { return y.git("status --short") }

func (y toy) read(path string) string { return string(tasktest.ReadFile(y.t, path)) }

func (y toy) replace(path, from, to string) {
	tasktest.NoError(y.t, os.WriteFile(path, []byte(strings.Replace(y.read(path), from, to, 1)), 0o600))
}

func (y toy) run(ctx context.Context, args ...string) tasktest.Outcome {
	var out, log strings.Builder
	code := execute(ctx, args, console{out: &out, log: &log})
	return tasktest.Outcome{Code: code, Stdout: out.String(), Log: log.String()}
}

// must returns what a command that must succeed prints.
func (y toy) must(args ...string) string {
	y.t.Helper()
	outcome := y.run(y.t.Context(), args...)
	outcome.Succeeded(y.t)
	return outcome.Stdout
}

// refuses expects a command to fail with phrase, and to change no file.
func (y toy) refuses(phrase string, args ...string) {
	y.t.Helper()
	before := y.changes()
	outcome := y.run(y.t.Context(), args...)
	tasktest.Equal(y.t, outcome.Code, exit.Failed)
	tasktest.Contains(y.t, outcome.Log, phrase)
	tasktest.Lacks(y.t, outcome.Log, "Pushed")
	tasktest.Equal(y.t, y.changes(), before)
}

func (y toy) lock() images.Lock { return tasktest.Must(images.ReadLock(images.LockFile)) }

func (y toy) write(path, text string) {
	tasktest.NoError(y.t, manifest.Files{path: []byte(text)}.Write(y.t.Context(), "."))
}

// login is for the test's own requests to the registry.
var login = crane.WithAuth(&authn.Basic{Username: "user", Password: "secret"})

func unsetenv(t *testing.T, names ...string) {
	for _, name := range names {
		t.Setenv(name, "") // so that it is restored after the test
		tasktest.NoError(t, os.Unsetenv(name))
	}
}
