package tasks_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// layers is the table in pkg/README.md.
type layers struct {
	// of gives a package's layer, and below the layer that a layer may also import.
	of, below map[string]string
}

func readLayers(t *testing.T) layers {
	l := layers{of: map[string]string{}, below: map[string]string{}}
	row := regexp.MustCompile("(?m)^\\| \\**([^|*]+)\\** \\| (`[^|]+`) \\|([^|\n]*)\\|$")
	for _, cells := range row.FindAllStringSubmatch(string(tasktest.ReadFile(t, "../pkg/README.md")), -1) {
		l.below[cells[1]] = strings.TrimSpace(cells[3])
		for name := range strings.SplitSeq(cells[2], ", ") {
			l.of[strings.Trim(name, "`")] = cells[1]
		}
	}
	return l
}

func (l layers) allow(importer, imported string) bool {
	return l.reaches(l.of[importer], l.of[imported])
}

func (l layers) reaches(from, to string) bool {
	reachesIt := func(below string) bool { return l.reaches(below, to) }
	return from != "" && (from == to || slices.ContainsFunc(strings.Split(l.below[from], ", "), reachesIt))
}

// ours returns, for each package of a pattern, the library's packages in one of go list's fields.
func ours(t *testing.T, field, pattern string) map[string][]string {
	format := `{{.ImportPath}} {{join .` + field + ` " "}}`
	listing := tasktest.Must(exec.CommandContext(t.Context(), "go", "list", "-f", format, pattern).Output())
	const module = "github.com/nightshift/nightshift/"
	found := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		name := strings.TrimPrefix(strings.TrimPrefix(paths[0], module), "pkg/")
		found[name] = []string{}
		for _, path := range paths[1:] {
			if rest, isOurs := strings.CutPrefix(path, module); isOurs {
				found[name] = append(found[name], strings.TrimPrefix(rest, "pkg/"))
			}
		}
	}
	return found
}

func TestEachPackageKeepsToItsLayer(t *testing.T) {
	l, imports := readLayers(t), ours(t, "Imports", "../pkg/...")
	for importer, all := range imports {
		if l.of[importer] == "" {
			t.Errorf("pkg/README.md gives %s no layer", importer)
		}
		for _, imported := range all {
			if !l.allow(importer, imported) {
				t.Errorf("%s (%s) imports %s (%s)", importer, l.of[importer], imported, l.of[imported])
			}
		}
	}
	tasktest.Equal(t, len(l.of), len(imports))
	tasktest.Equal(t, l.allow("doctor", "rollout"), false)
}

func TestATaskLinksNoHigherLayerThanItsOwn(t *testing.T) {
	l, linked := readLayers(t), ours(t, "Deps", "./...")
	for task, highest := range map[string]string{
		"tag-image": "publish", "watch-stream": "notify", "promote-accepted": "promote", "rollout-operator": "fleet",
	} {
		tasktest.Equal(t, slices.Contains(linked["tasks/"+task], highest), true)
		for _, name := range linked["tasks/"+task] {
			if !l.allow(highest, name) && !l.allow("task", name) {
				t.Errorf("%s links %s (%s)", task, name, l.of[name])
			}
		}
	}
}
