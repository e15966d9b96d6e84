package gitsource

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// IsPath reports whether a person has named a repository by a path, and not by a URL.
func IsPath(repository string) bool { return repository != "" && !strings.Contains(repository, "://") }

// FindCheckout returns the absolute path of the checkout, or the bare repository, that a directory is in.
func FindCheckout(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		// It is not shown, as it may be an address with a password in it.
		return "", errors.New("it is neither a directory nor a URL")
	}
	dir, err := filepath.Abs(path)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	for top := dir; ; top = filepath.Dir(top) {
		if hasEntry(top, ".git") || hasEntry(top, "objects") && hasEntry(top, "HEAD") {
			return top, nil
		}
		if top == filepath.Dir(top) {
			return "", fmt.Errorf("%s is not in a git checkout", dir)
		}
	}
}

func hasEntry(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
