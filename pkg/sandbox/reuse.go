package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// A reusedRepository has git make a repository once, and copies its files after that.
type reusedRepository struct {
	commits func() []Commit

	mu    sync.Mutex
	ids   []string
	files map[string][]byte
}

func (r *reusedRepository) makeIn(dir string) (*Repository, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ids == nil {
		made, err := NewRepository(dir, r.commits()...)
		if err != nil {
			return nil, err
		}
		r.ids, r.files = slices.Clone(made.Commits), filesIn(dir)
		return made, nil
	}
	if err := initBare(dir); err != nil {
		return nil, err
	}
	for path, content := range r.files {
		if err := os.WriteFile(filepath.Join(dir, path), content, 0o600); err != nil {
			return nil, err
		}
	}
	return &Repository{Dir: dir, Commits: slices.Clone(r.ids)}, nil
}

func filesIn(dir string) map[string][]byte {
	files := map[string][]byte{}
	must(fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = os.ReadFile(filepath.Join(dir, path))
		}
		return err
	}))
	return files
}
