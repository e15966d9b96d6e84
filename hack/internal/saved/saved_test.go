package saved_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	a     = "apiVersion: v1\nkind: Thing\nmetadata:\n  name: a\n"
	b     = "apiVersion: v1\nkind: Thing\nmetadata:\n  name: b\n"
	aJSON = `{"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a"}}`
	bJSON = `{"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "b"}}`
)

func read(text string) ([]*unstructured.Unstructured, error) {
	return saved.Read([]string{"-"}, strings.NewReader(text))
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	clean := a + "---\n" + b
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, text := range []string{
		strings.ReplaceAll(clean, "\n", "\r\n"), "\ufeff" + clean, utf16,
		"# saved\n---\n---\n" + a + "--- # next\n" + b + "---\n\n# end",
		aJSON + "\n" + bJSON, "[" + aJSON + "," + bJSON + "]", clean + "---\n" + a,
		"apiVersion: v1\nkind: List\nitems:\n- " + aJSON + "\n- " + bJSON,
		`{"apiVersion": "v1", "kind": "ThingList", "items": [{"metadata": {"name": "a"}}, {"metadata": {"name": "b"}}]}`,
	} {
		objects, err := read(text)
		tasktest.NoError(t, err)
		tasktest.Equal(t, objects, tasktest.Must(read(clean)))
	}
	dir := tasktest.Dir(t, map[string]string{"a.yml": a, "b.JSON": bJSON, "notes.txt": "not an object"})
	tasktest.Equal(t, tasktest.Must(saved.Read([]string{dir}, nil)), tasktest.Must(read(clean)))
}

func TestBadFormsNameTheCause(t *testing.T) {
	for text, complaint := range map[string]string{
		"":                             "no Kubernetes object",
		"NAME  AGE\na     3d\n":        "save it with -o yaml",
		a + b:                          "already set",
		"kind: Thing\n":                "no kind or no apiVersion",
		a + "---\n" + a + "spec: {}\n": "the two differ",
		a + "---\n" + b + "\tx: 1\n":   "document 2",
	} {
		_, err := read(text)
		tasktest.ErrorContains(t, err, complaint)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(a + "---\n" + bJSON)
	f.Fuzz(func(t *testing.T, text string) {
		objects, _ := read(text)
		for _, object := range objects {
			if object.GetKind() == "" {
				t.Error("an object has no kind")
			}
		}
	})
}
