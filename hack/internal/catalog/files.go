package catalog

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Files maps paths within a working tree to contents.
type Files map[string][]byte

// Write puts the files under dir.
func (f Files) Write(dir string) error {
	for name, content := range f {
		path := filepath.Join(dir, name)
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
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool {
		content, err := os.ReadFile(filepath.Join(dir, name))
		return err == nil && slices.Equal(content, f[name])
	})
}
