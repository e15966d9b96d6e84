package images

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"

	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/task"
)

// LockFile is where a working tree keeps its Lock.
const LockFile = "images/lock.yaml"

// Lock records what was last published.
type Lock struct {
	Version string         `json:"version"`
	Tasks   map[string]Pin `json:"tasks"`
	// Pipelines holds the bundle of each directory of pipelines/.
	Pipelines map[string]string `json:"pipelines"`
}

// Pin is one published task. Both references are name:tag@digest.
type Pin struct {
	Image  string `json:"image"`
	Bundle string `json:"bundle"`
	// Interface is the InterfaceHash of the binary in Image.
	Interface string `json:"interface"`
}

// ReadLock reads a lock strictly.
func ReadLock(path string) (lock Lock, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return lock, err
	}
	if err := kyaml.UnmarshalStrict(text, &lock); err != nil {
		return lock, fmt.Errorf("reading %s: %w", path, err)
	}
	return lock, nil
}

// Text returns the content of the lock's file.
func (l Lock) Text() ([]byte, error) {
	text, err := kyaml.Marshal(l)
	return append([]byte("# Written by `make publish`.\n"), text...), err
}

// Image returns a task's image. Until it is published, that is under a domain that nobody can claim.
func (l Lock) Image(name string) string {
	return cmp.Or(l.Tasks[name].Image, "example.com/nightshift/"+name+":unpublished")
}

// InterfaceHash returns a hash of what a Task and its binary must agree on. Help texts are left out, and so are
// the defaults of params, since the Task passes every param.
func InterfaceHash(face task.Interface) string {
	var lines []string
	for _, param := range face.Params {
		lines = append(lines, "param "+param.Name)
	}
	for _, setting := range face.Settings {
		lines = append(lines, "setting "+setting.Name+"="+setting.Default)
	}
	for _, result := range face.Results {
		lines = append(lines, "result "+result.Name)
	}
	for _, secret := range face.Secrets {
		lines = append(lines, "secret "+secret.Flag)
	}
	slices.Sort(lines)
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}
