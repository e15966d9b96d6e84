package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The temporary file has a fixed name, so that the next run can find and remove the one that a killed run has left.
// So only one program at a time may write a given file.
const suffix = ".nightshift-tmp"

// Temporary returns the path at which the new content of path is prepared.
func Temporary(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+suffix)
}

// IsTemporary reports whether a path is one that Temporary returns.
func IsTemporary(path string) bool { return strings.HasSuffix(path, suffix) }

// Replace gives path its new content, whole or not at all. A file that exists keeps its mode, and a new one gets mode
// less the umask.
func Replace(path string, content []byte, mode fs.FileMode) error {
	old, err := os.Stat(path)
	exists := err == nil
	if exists {
		mode = old.Mode().Perm()
	}
	temporary := Temporary(path)
	if err := os.RemoveAll(temporary); err != nil {
		return err
	}
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err == nil && exists {
		err = f.Chmod(mode) // The umask may have narrowed it.
	}
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return nil
}
