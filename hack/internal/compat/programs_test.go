package compat

import (
	"bytes"
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// programsDir has a package for each of a release's Examples, and one for the task that its make new-task wrote.
const programsDir, scaffoldName = "programs", "check-labels"

func (r recording) recordPrograms(t *testing.T) {
	for _, pattern := range []string{"pkg/*/*_test.go", "pkg/*/*/*_test.go", "images/*_test.go"} {
		for _, path := range tasktest.Must(filepath.Glob(r.root.Path(pattern))) {
			if !strings.Contains(path, "/pkg/internal/") {
				r.recordExamples(t, path)
			}
		}
	}
	newTask := exec.CommandContext(t.Context(), "make", "-C", r.root.Path(), "new-task", "NAME="+scaffoldName)
	if printed, err := newTask.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	written := os.DirFS(r.root.Path("tasks", scaffoldName))
	tasktest.NoError(t, os.CopyFS(filepath.Join(r.dir, programsDir, scaffoldName), written))
}

// recordExamples saves each Example of a file as the program that a user would paste.
func (r recording) recordExamples(t *testing.T, path string) {
	positions := token.NewFileSet()
	file := tasktest.Must(parser.ParseFile(positions, path, nil, parser.ParseComments))
	for _, example := range doc.Examples(file) {
		if example.Play == nil {
			t.Fatalf("Example%s of %s cannot be pasted: it uses something from another file", example.Name, path)
		}
		example.Play.Name = ast.NewIdent("example") // Unlike a main package, it is not linked.
		var text bytes.Buffer
		tasktest.NoError(t, format.Node(&text, positions, example.Play))
		name := strings.TrimSuffix(filepath.Base(filepath.Dir(path))+"-"+example.Name, "-")
		r.save(t, filepath.Join(programsDir, name, "example.go"), text.Bytes())
	}
}

var (
	compilerError = regexp.MustCompile(`(?m)^\S+\.go:\d+:\d+: .*`)
	// blamedName finds the name that a compiler's error is about.
	blamedName = regexp.MustCompile(`(?:undefined:|unknown field|in call to|but) (?:\w+\.)*(\w+)|(\w+) undefined`)
)

func TestPrograms(t *testing.T) {
	t.Parallel()
	dir := lastRelease(t)
	programs := tasktest.Must(filepath.Glob(filepath.Join(dir, programsDir, "*")))
	if len(programs) == 0 {
		t.Fatalf("%s has no programs", dir)
	}
	// This builds the Examples, and runs the task's own test.
	check := exec.CommandContext(t.Context(), "go", append([]string{"test", "-vet=off"}, programs...)...)
	root, _ := checkout.Find()
	check.Dir = root.Path()
	printed, err := check.CombinedOutput()
	failures := compilerError.FindAllString(string(printed), -1)
	if err != nil && (len(failures) == 0 || bytes.Contains(printed, []byte("--- FAIL"))) {
		t.Fatalf("%v\n%s", err, printed)
	}
	// The changelog's table of replaced names is for those that no Example showed, so it excuses nothing here.
	steps := slices.DeleteFunc(upgradeSteps(t), func(step string) bool { return strings.Contains(step, " | ") })
	for _, failure := range failures {
		match := blamedName.FindStringSubmatch(failure)
		if match == nil || !steps.name("", match[1]+match[2]) {
			t.Error(failure)
		}
	}
}
