package catalog

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Files maps paths within a working tree to contents. A nil content stands for a file that must not be there.
type Files map[string][]byte

// Write puts the files under dir. It writes none if ctx has ended. Once it has begun it writes them all, because they
// must agree with each other.
func (f Files) Write(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for name, content := range f {
		path := filepath.Join(dir, name)
		if content == nil {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
			_ = os.Remove(filepath.Dir(path)) // It stays if anything else is in it.
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path+".partial", content, 0o666); err != nil {
			return err
		}
		if err := os.Rename(path+".partial", path); err != nil {
			return err
		}
	}
	return nil
}

// Stale lists the files that differ from those under dir.
func (f Files) Stale(dir string) []string {
	var stale []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		content, err := os.ReadFile(filepath.Join(dir, name))
		isAbsent := err != nil
		if isAbsent != (f[name] == nil) || !slices.Equal(content, f[name]) {
			stale = append(stale, name)
		}
	}
	return stale
}
