package compat

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/hack/internal/checkout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	module  = "github.com/nightshift/nightshift"
	apiFile = "api.export"
)

// apidiff runs the pinned tool on the module in root, and returns what it prints.
func apidiff(t *testing.T, root checkout.Checkout, args ...string) string {
	t.Helper()
	own, _ := checkout.Find()
	find := exec.CommandContext(t.Context(), "go", "tool", "-n", "apidiff")
	find.Dir = own.Path("hack", "tools")
	program, err := find.Output()
	tasktest.NoError(t, err)

	var complaint strings.Builder
	tool := exec.CommandContext(t.Context(), strings.TrimSpace(string(program)), append(args, module)...)
	tool.Dir, tool.Stderr = root.Path(), &complaint
	printed, err := tool.Output()
	if err != nil {
		t.Fatalf("apidiff: %v\n%s", err, complaint.String())
	}
	return string(printed)
}

// brokenAPI returns a line for each change that would stop a program written against a release from building.
func brokenAPI(t *testing.T, root checkout.Checkout, releaseDir string) string {
	if !tasktest.Long() {
		t.Skip("it fetches and builds apidiff: run make compat")
	}
	var broken strings.Builder
	for line := range strings.Lines(apidiff(t, root, "-m", "-incompatible", filepath.Join(releaseDir, apiFile))) {
		if !isOnlyAMove(line) {
			broken.WriteString(line)
		}
	}
	return broken.String()
}

func TestGoAPI(t *testing.T) {
	forEachRelease(t, func(t *testing.T, dir string) {
		root, _ := checkout.Find()
		if broken := brokenAPI(t, root, dir); broken != "" {
			t.Errorf("the Go API has changed incompatibly:\n%s", broken)
		}
	})
}
