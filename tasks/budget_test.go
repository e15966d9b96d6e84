package tasks_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// Every image pays for what its task imports.
func TestDependencyBudget(t *testing.T) {
	const budget = 330
	banned := regexp.MustCompile(`tektoncd|knative|client-go/kubernetes|/pkg/sandbox|/hack/|^testing$`)
	const format = `{{.ImportPath}} {{join .Deps " "}}`
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", format, "./...").Output()
	tasktest.NoError(t, err)
	for line := range strings.Lines(string(listing)) {
		task, imports, _ := strings.Cut(line, " ")
		outside := 0
		for path := range strings.FieldsSeq(imports) {
			if banned.MatchString(path) {
				t.Errorf("%s imports %s", task, path)
			}
			host, _, _ := strings.Cut(path, "/")
			if strings.Contains(host, ".") {
				outside++
			}
		}
		if outside > budget {
			t.Errorf("%s imports %d packages outside the standard library, and the budget is %d", task, outside, budget)
		}
	}
}
