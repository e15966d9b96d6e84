package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// Each break replaces text in the files of a pattern. No two are noticed by the same words.
var breaks = []struct{ files, old, new, noticed string }{
	{"pkg/rollout/override.go", "(o Override) Apply(", "(o Override) Give(", "override.Apply undefined"},
	{"pkg/sandbox/tasktest/tasktest.go", "func Main(", "func Enter(", "undefined: tasktest.Main"},
	{"tasks/verify-access/main.go", `name:"requireInternalServices" default:"false"`, `name:"internal" default:"false"`,
		"task verify-access: param requireInternalServices"},
	{"tasks/release-manifests/main.go", `name:"context" default:"."`, `name:"context"`,
		"new: task release-manifests: requires context"},
	{"pkg/fleet/settings.go", `Stream" default:"hypershift"`, `Stream" default:"other"`,
		"task rollout-operator: setting controllerStream"},
	{"tasks/rollout-operator/main.go", `name:"verified"`, `name:"count"`, "task rollout-operator: result verified"},
	{"tasks/tag-image/main.go", `name:"import-timeout"`, `name:"timeout"`, "task tag-image: flag --import-timeout"},
	{"pipelines/nightly-rollout/*.yaml", "name: verified", "name: count", "pipeline nightly-rollout: result verified"},
	{"pipelines/nightly-rollout/*.yaml", "force", "anyway", "pipeline nightly-rollout: string param force"},
	{"hack/internal/cli/streamcmd/*.go", `"stuck-after"`, `"patience"`, "nightshift doctor: flag --stuck-after"},
	{"hack/internal/cli/streamcmd/*.go", `json:"firstBroken"`, `json:"broken"`, "nightshift doctor: json .firstBroken.name"},
	{"pkg/stream/*.go", `json:"ignored,`, `json:"foreign,`, "type stream.Nightly: field Ignored"},
	{"pkg/nightly/*.go", `prefix + "repository"`, `prefix + "source"`, "--- FAIL: TestStoredTagAnnotations"},
	{"pkg/artifact/*.go", `"oci:`, `"blob:`, "--- FAIL: TestStoredTrustedArtifact"},
	{"pkg/publish/*.go", `json:"component"`, `json:"name"`, "--- FAIL: TestStoredStatusArtifacts"},
	{"pkg/rollout/*.go", `json:"addedFlag,`, `json:"flag,`, "--- FAIL: TestStoredRolloutRecord"},
	{"pkg/olm/*.go", `json:"operators"`, `json:"saved"`, "--- FAIL: TestStoredResubscriptionResumes"},
	{"pkg/notify/*.go", `json:"outbox,`, `json:"queue,`, "--- FAIL: TestStoredWatcherState"},
	{"pkg/konflux/*.go", `"failedTasks"`, `"failures"`, "--- FAIL: TestStoredFailureAndExpiry"},
	{"pkg/rollout/*.go", `json:"tenants,`, `json:"note,`, "--- FAIL: TestStoredSoak"},
	{"pkg/rollout/*.go", `openshift.io/harm"`, `openshift.io/damage"`, "--- FAIL: TestStoredHarm"},
	{"images/*.go", `json:"bundle"`, `json:"task"`, "--- FAIL: TestStoredLock"},
}

// The checks run in a copy of the working tree that has no git history, and in which every kind of promise is broken.
func TestEachCheckCanFail(t *testing.T) {
	if !tasktest.Long() {
		t.Skip("it builds the project again: set NIGHTSHIFT_LONG_TESTS")
	}
	root, _ := checkout.Find()
	broken := t.TempDir()
	tasktest.Command(t, nil, "cp", "-r", root.Path("go.mod"), root.Path("go.sum"), root.Path("hack"), root.Path("images"),
		root.Path("pipelines"), root.Path("pkg"), root.Path("tasks"), root.Path("CHANGELOG.md"), broken)
	for _, change := range breaks {
		for _, file := range tasktest.Must(filepath.Glob(filepath.Join(broken, change.files))) {
			text := strings.ReplaceAll(string(tasktest.ReadFile(t, file)), change.old, change.new)
			tasktest.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		}
	}

	checks := exec.CommandContext(t.Context(), "go", "test", "-skip", t.Name(), "./hack/internal/compat")
	checks.Dir = broken
	// The programs of the copy are built into a cache that goes with the test.
	goCache := tasktest.Must(exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output())
	checks.Env = append(os.Environ(), "XDG_CACHE_HOME="+t.TempDir(), "GOCACHE="+strings.TrimSpace(string(goCache)))
	printed, _ := checks.CombinedOutput()
	for _, change := range breaks {
		if !strings.Contains(string(printed), change.noticed) {
			t.Errorf("nothing noticed %s in %s", change.new, change.files)
		}
	}
	if t.Failed() {
		t.Log(string(printed))
	}
}
