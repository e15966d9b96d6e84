package catalog

import (
	"context"
	"embed"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/task"
)

//go:embed scaffold
var scaffold embed.FS

var taskName = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)

// Tekton names the container step-<name>, and Kubernetes allows 63 characters for that.
const longestName = 63 - len("step-")

// The go command gives directories of these names a meaning of their own.
var reservedNames = []string{"internal", "testdata", "vendor"}

// NewTask writes a working task with a test, and returns its stanza for a Pipeline.
func NewTask(ctx context.Context, root checkout.Checkout, name string) (stanza string, err error) {
	if !taskName.MatchString(name) || len(name) > longestName || slices.Contains(reservedNames, name) {
		return "", fmt.Errorf("%q cannot name a task: "+
			"use lower-case letters, digits and single dashes, as in check-labels", name)
	}
	dir := root.Path("tasks", name)
	if _, err := os.Lstat(dir); err == nil {
		return "", fmt.Errorf("tasks/%s exists already", name)
	}
	if err := checkDistinct(root, name); err != nil {
		return "", err
	}
	fill := func(file string) string {
		text, _ := scaffold.ReadFile("scaffold/" + file + ".txt")
		return strings.ReplaceAll(string(text), "TASK", name)
	}
	files := manifest.Files{"main.go": []byte(fill("main.go")), "main_test.go": []byte(fill("main_test.go"))}
	return fill("stanza"), files.Write(ctx, dir)
}

// checkDistinct refuses a name that is so like another task's that one would take the other's section of the
// admission for a misspelling.
func checkDistinct(root checkout.Checkout, name string) error {
	others, err := root.Tasks()
	if err != nil {
		return err
	}
	for _, other := range others {
		err := sectionError(other, name)
		if err == nil {
			err = sectionError(name, other)
		}
		if err != nil {
			return fmt.Errorf("%q cannot name a task: it is too like the name of another, "+
				"and a release with settings for it would fail with: %w", name, err)
		}
	}
	return nil
}

// sectionError returns the error, if any, of a task named reader whose admission has the given section.
func sectionError(reader, section string) error {
	return task.CheckSettings(reader, nil, fmt.Appendf(nil, `{"nightshift": {%q: {}}}`, section))
}
