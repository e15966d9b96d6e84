package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/nightshift/nightshift/pkg/internal/disk"
)

// Edit is a change to files that has been worked out whole, and not yet written.
type Edit struct {
	// Replaced is the image that was there.
	Replaced string
	// Version is the new bundle's or addon's.
	Version  string
	Warnings []string

	steps []step
	// progress is set if a later run could not tell from the files alone that this one was left unfinished.
	progress *progress
	// litter has the paths of what a killed run may have left.
	litter []string
}

// A step makes one file or directory appear at once.
type step struct {
	// from and to differ if it is renamed or copied.
	from, to string
	// files has the changed files, by their paths within from. If from is itself the file, that path is ".".
	files  map[string]*file
	copied bool
}

func (e *Edit) warn(format string, args ...any) {
	e.Warnings = append(e.Warnings, fmt.Sprintf(format, args...))
}

// rewrite adds a step for a file, if its text or its name has changed.
func (e *Edit) rewrite(f *file) {
	from := filepath.Clean(f.path)
	to := filepath.Join(filepath.Dir(f.path), f.newName)
	if target, err := filepath.EvalSymlinks(from); err == nil {
		e.litter = append(e.litter, disk.Temporary(target))
	}
	if f.after != f.before || to != from {
		e.steps = append(e.steps, step{from: from, to: to, files: map[string]*file{".": f}})
	}
}

// copyDir adds a copy of a directory in which some files are changed.
func (e *Edit) copyDir(from, to string, changed ...*file) {
	s := step{from: from, to: to, files: map[string]*file{}, copied: true}
	for _, f := range changed {
		within, _ := filepath.Rel(from, f.path)
		s.files[within] = f
	}
	e.steps = append(e.steps, s)
}

// target returns the new path of one of the step's files. root is where a copied directory is put.
func (s step) target(root, within string) string {
	if !s.copied {
		return s.to
	}
	return filepath.Join(root, filepath.Dir(within), s.files[within].newName)
}

// Paths are the files and directories that Write makes or changes. There are none if the change has been made before.
func (e *Edit) Paths() []string {
	paths := []string{}
	for _, s := range e.steps {
		paths = append(paths, s.to)
	}
	return paths
}

// Diff is a unified diff. A new directory is shown against the one that it is a copy of.
func (e *Edit) Diff() (diff string) {
	for _, s := range e.steps {
		for _, within := range slices.Sorted(maps.Keys(s.files)) {
			f := s.files[within]
			diff += udiff.Unified(f.path, s.target(s.to, within), f.before, f.after)
		}
	}
	return diff
}

// Write makes the change. If it fails, it takes back what it had done. If it is killed, the same call that made the
// Edit gives one that finishes the change, and removes any temporary files. Only one program at a time may write to a
// bundle or an addon.
func (e *Edit) Write() error {
	if e.progress != nil {
		if err := e.progress.save(); err != nil {
			return err
		}
	}
	for i, s := range e.steps {
		if err := s.do(); err != nil {
			return fmt.Errorf("writing %s: %w", s.to, errors.Join(err, e.takeBack(e.steps[:i])))
		}
	}
	return removeAll(e.litter...)
}

func (e *Edit) takeBack(done []step) error {
	for _, s := range slices.Backward(done) {
		if err := s.undo(); err != nil {
			return err
		}
	}
	if e.progress == nil || e.progress.resumed {
		return nil
	}
	return removeAll(e.progress.path)
}

// removeAll does not try to remove what is not there, so it is no error in a directory that is read-only.
func removeAll(paths ...string) error {
	for _, path := range paths {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

func (s step) do() error {
	if _, err := os.Lstat(s.to); err == nil && s.to != s.from {
		return fs.ErrExist
	}
	if s.copied {
		return s.copy()
	}
	if err := replaceFile(s.from, s.files["."].after); err != nil {
		return err
	}
	if err := os.Rename(s.from, s.to); err != nil {
		return errors.Join(err, replaceFile(s.from, s.files["."].before))
	}
	return nil
}

func (s step) undo() error {
	if s.copied {
		// It is moved away first, so that half a bundle is never seen.
		staged := stagingDir(filepath.Dir(s.to))
		return errors.Join(os.Rename(s.to, staged), os.RemoveAll(staged))
	}
	return errors.Join(os.Rename(s.to, s.from), replaceFile(s.from, s.files["."].before))
}

// stagingDir returns the place at which a new directory of parent is prepared.
func stagingDir(parent string) string { return disk.Temporary(filepath.Join(parent, "bundle")) }

func (s step) copy() error {
	staged := stagingDir(filepath.Dir(s.to))
	if err := removeAll(staged); err != nil {
		return err
	}
	defer os.RemoveAll(staged)
	if err := os.CopyFS(staged, os.DirFS(s.from)); err != nil {
		return err
	}
	for within, f := range s.files {
		if err := os.Remove(filepath.Join(staged, within)); err != nil {
			return err
		}
		if err := os.WriteFile(s.target(staged, within), []byte(f.after), 0o666); err != nil {
			return err
		}
	}
	return os.Rename(staged, s.to)
}

// replaceFile keeps the file's mode, and any link to it.
func replaceFile(path, content string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return disk.Replace(path, []byte(content), 0o666)
}
