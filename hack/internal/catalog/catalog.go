// Package catalog derives everything that ships from the tasks' own declarations and the hand-written Pipelines.
package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/nightshift/nightshift/hack/internal/checkout"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/task"
)

const versionLabel = "app.kubernetes.io/version"

// Catalog is the sources of a working tree.
type Catalog struct {
	Root       checkout.Checkout
	Interfaces map[string]task.Interface
	// Pipelines holds the text of each hand-written Pipeline, by directory.
	Pipelines map[string][]byte
	Lock      images.Lock
}

// Load builds the tasks and asks each for its interface.
func Load(ctx context.Context, root checkout.Checkout) (*Catalog, error) {
	c := &Catalog{Root: root, Interfaces: map[string]task.Interface{}, Pipelines: map[string][]byte{}}
	names, err := root.Tasks()
	if err != nil {
		return nil, err
	}
	if c.Lock, err = images.ReadLock(root.Path(images.LockFile)); err != nil {
		return nil, err
	}
	binaries, err := root.BuildTasks(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if c.Interfaces[name], err = interfaceOf(ctx, filepath.Join(binaries, name)); err != nil {
			return nil, fmt.Errorf("tasks/%s: %w", name, err)
		}
	}
	dirs, err := os.ReadDir(root.Path("pipelines"))
	for _, dir := range dirs {
		if dir.IsDir() && dir.Name() != singlePod && err == nil {
			c.Pipelines[dir.Name()], err = os.ReadFile(root.Path("pipelines", tekton.File(dir.Name())))
		}
	}
	return c, err
}

func interfaceOf(ctx context.Context, binary string) (face task.Interface, err error) {
	out, err := exec.CommandContext(ctx, binary, "--print-interface").CombinedOutput()
	if err != nil {
		return face, fmt.Errorf("%w: %s", err, out)
	}
	if err := json.Unmarshal(out, &face); err != nil {
		return face, fmt.Errorf("its main does not call task.Main: %w", err)
	}
	if face.Name != filepath.Base(binary) {
		return face, fmt.Errorf("it calls itself %q, and must have its directory's name", face.Name)
	}
	return face, nil
}
