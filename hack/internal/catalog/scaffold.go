package catalog

import (
	"embed"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/hack/internal/checkout"
)

//go:embed scaffold
var scaffold embed.FS

var taskName = regexp.MustCompile(`^[a-z]([a-z0-9]*-[a-z0-9])*[a-z0-9]*$`)

// NewTask writes a working task with a test, and returns its stanza for a Pipeline.
func NewTask(root checkout.Checkout, name string) (stanza string, err error) {
	// Tekton's container is step-<name>, and the go command passes over the last two.
	if !taskName.MatchString(name) || len(name) > 58 || slices.Contains([]string{"internal", "testdata", "vendor"}, name) {
		return "", fmt.Errorf("%q cannot name a task: use lower-case letters, digits and single dashes, as in check-labels", name)
	}
	if err := os.Mkdir(root.Path("tasks", name), 0o777); err != nil {
		return "", err
	}
	fill := func(file string) string {
		text, _ := scaffold.ReadFile("scaffold/" + file + ".txt")
		return strings.ReplaceAll(string(text), "TASK", name)
	}
	files := Files{"main.go": []byte(fill("main.go")), "main_test.go": []byte(fill("main_test.go"))}
	return fill("stanza"), files.Write(root.Path("tasks", name))
}
