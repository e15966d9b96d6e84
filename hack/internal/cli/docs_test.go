package cli_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestRunbooksShowRealOutput(t *testing.T) {
	t.Parallel()
	commandAndOutput := regexp.MustCompile("(?s)```console\n\\$ nightshift (.*?)\n(.*?)```")
	examples := commandAndOutput.FindAllStringSubmatch(string(tasktest.ReadFile(t, root, "docs/runbooks.md")), -1)
	if len(examples) == 0 {
		t.Fatal("there is no example")
	}
	onLoopback := regexp.MustCompile(`.*127\.0\.0\.1.*\n`)
	for _, example := range examples {
		tasktest.Equal(t, onLoopback.ReplaceAllString(output(t, example[1]), ""), example[2])
	}
}

func TestIndexedErrorsAreInTheSource(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	for _, pattern := range []string{"pkg/*/*.go", "pkg/*/*/*.go", "tasks/*/*.go"} {
		for _, path := range tasktest.Must(filepath.Glob(root + pattern)) {
			if !strings.HasSuffix(path, "_test.go") {
				source.Write(tasktest.ReadFile(t, path))
			}
		}
	}
	_, index, found := strings.Cut(string(tasktest.ReadFile(t, root, "docs/runbooks.md")), "| The error has |")
	tasktest.Equal(t, found, true)
	for _, row := range regexp.MustCompile("(?m)^\\| `(.*?)`").FindAllStringSubmatch(index, -1) {
		if !strings.Contains(source.String(), row[1]) {
			t.Errorf("no error has %q", row[1])
		}
	}
}
