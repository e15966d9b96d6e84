package reason_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
)

var (
	// A code is a constant of this package, or a text that another passes to it.
	declared   = regexp.MustCompile(`(?:\bCode += |reason\.(?:New|Code)\()"([a-z-]+)"`)
	documented = regexp.MustCompile("`([a-z-]+)`")
)

func TestTheManualListsEveryReasonAndNoOther(t *testing.T) {
	inSource := map[string]bool{}
	expect.NoError(t, fs.WalkDir(os.DirFS("../.."), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			for _, match := range declared.FindAllSubmatch(expect.ReadFile(t, "../..", path), -1) {
				inSource[string(match[1])] = true
			}
		}
		return err
	}))

	_, table, _ := strings.Cut(string(expect.ReadFile(t, "../../../docs/nightlies.md")), "| `reason` | Means |")
	table, _, _ = strings.Cut(table, "\n\n")
	inManual := map[string]bool{}
	for _, row := range strings.Split(table, "\n")[1:] {
		for _, match := range documented.FindAllStringSubmatch(strings.Split(row, "|")[1], -1) {
			inManual[match[1]] = true
		}
	}
	expect.Equal(t, inManual, inSource)
}
