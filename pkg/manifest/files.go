package manifest

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/disk"
)

// Files maps paths within a directory to contents. A nil content stands for a file that must not be there.
type Files map[string][]byte

// Write puts the files under dir, unless ctx has ended. They must agree with each other, so it prepares them all before
// it replaces the first: a full disk changes none.
func (f Files) Write(ctx context.Context, dir string) error {
	changed := f.Stale(dir)
	defer func() {
		for name := range f { // A run that was killed may have left some too.
			_ = os.Remove(disk.Temporary(filepath.Join(dir, name)))
		}
	}()
	for _, name := range changed {
		if err := prepare(filepath.Join(dir, name), f[name]); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, name := range changed {
		if err := replace(filepath.Join(dir, name), f[name]); err != nil {
			return err
		}
	}
	return nil
}

func prepare(path string, content []byte) error {
	if content == nil {
		return nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New(path + " is a directory, and must be a file")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(disk.Temporary(path), content, 0o666)
}

func replace(path string, content []byte) error {
	if content != nil {
		return os.Rename(disk.Temporary(path), path)
	}
	err := os.Remove(path)
	_ = os.Remove(filepath.Dir(path)) // It stays if anything else is in it.
	return err
}

// Stale lists the files that differ from those under dir.
func (f Files) Stale(dir string) []string {
	var stale []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		content, err := os.ReadFile(filepath.Join(dir, name))
		isAbsent := err != nil
		if isAbsent != (f[name] == nil) || !bytes.Equal(content, f[name]) {
			stale = append(stale, name)
		}
	}
	return stale
}
