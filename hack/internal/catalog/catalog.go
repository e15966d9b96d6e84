// Package catalog derives everything that ships from the tasks' own declarations and the hand-written Pipelines.
package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/task"
)

const versionLabel = "app.kubernetes.io/version"

// Catalog is the sources of a working tree.
type Catalog struct {
	Root       checkout.Checkout
	Interfaces map[string]task.Interface
	// Pipelines holds the text of each hand-written Pipeline, by directory.
	Pipelines map[string][]byte
	// Samples holds the YAML files in the samples directories of the tasks and the Pipelines.
	Samples manifest.Files
	Lock    images.Lock
}

// Load builds the tasks and asks each for its interface.
func Load(ctx context.Context, root checkout.Checkout) (*Catalog, error) {
	lock, err := images.ReadLock(root.Path(images.LockFile))
	if err != nil {
		return nil, err
	}
	interfaces, err := loadInterfaces(ctx, root)
	if err != nil {
		return nil, err
	}
	pipelines, err := loadPipelines(root)
	if err != nil {
		return nil, err
	}
	samples, err := loadSamples(root)
	if err != nil {
		return nil, err
	}
	return &Catalog{Root: root, Interfaces: interfaces, Pipelines: pipelines, Samples: samples, Lock: lock}, nil
}

func loadPipelines(root checkout.Checkout) (map[string][]byte, error) {
	entries, err := os.ReadDir(root.Path("pipelines"))
	if err != nil {
		return nil, err
	}
	pipelines := map[string][]byte{}
	for _, entry := range entries {
		if !entry.IsDir() || slices.Contains(derivedNames, entry.Name()) {
			continue
		}
		text, err := os.ReadFile(root.Path("pipelines", tekton.File(entry.Name())))
		if err != nil {
			return nil, err
		}
		pipelines[entry.Name()] = text
	}
	return pipelines, nil
}

func loadSamples(root checkout.Checkout) (manifest.Files, error) {
	samples := manifest.Files{}
	for _, pattern := range []string{"tasks/*/samples/*.yaml", "pipelines/*/samples/*.yaml"} {
		paths, err := fs.Glob(os.DirFS(root.Path()), pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			text, err := os.ReadFile(root.Path(path))
			if err != nil {
				return nil, err
			}
			samples[path] = text
		}
	}
	return samples, nil
}

func loadInterfaces(ctx context.Context, root checkout.Checkout) (map[string]task.Interface, error) {
	names, err := root.Tasks()
	if err != nil {
		return nil, err
	}
	binaries, err := root.BuildTasks(ctx)
	if err != nil {
		return nil, err
	}
	interfaces := map[string]task.Interface{}
	for _, name := range names {
		declared, err := interfaceOf(ctx, filepath.Join(binaries, name))
		if err == nil && declared.Name != name {
			err = fmt.Errorf("it calls itself %q, and must have its directory's name", declared.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("tasks/%s: %w", name, err)
		}
		interfaces[name] = declared
	}
	return interfaces, nil
}

func interfaceOf(ctx context.Context, binary string) (declared task.Interface, err error) {
	// A program that is no task may ignore the flag, and never end.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var complaint strings.Builder
	ask := exec.CommandContext(ctx, binary, "--print-interface")
	ask.Stderr, ask.WaitDelay = &complaint, time.Second
	out, err := ask.Output()
	if err != nil {
		return declared, fmt.Errorf("running it with --print-interface: %w %s", err, strings.TrimSpace(complaint.String()))
	}
	if json.Unmarshal(out, &declared) != nil || declared.Name == "" {
		return declared, errors.New("its main does not call task.Main")
	}
	return declared, nil
}
