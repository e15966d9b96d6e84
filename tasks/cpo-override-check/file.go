package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/task"
)

// checkFile checks the one file that the flags name, and prints the report.
func (t *overrideCheck) checkFile(ctx context.Context, env *task.Env, checker cpo.Checker) error {
	if !t.settings.Enabled {
		return errors.New("--file asks for a check, and --enabled=false for none: remove one")
	}
	if t.flags.File == "-" && t.flags.Wants == "-" {
		return errors.New("--file and --wants cannot both be read from stdin: put one in a file")
	}
	file, err := readInput(t.flags.File)
	if err != nil {
		return err
	}
	if t.flags.Base != "" {
		checker.Base, err = cpo.ReadFile(t.flags.Base)
		if err != nil {
			return err
		}
	}
	if t.flags.Wants != "" {
		checker.Wants, err = readInput(t.flags.Wants)
		if err != nil {
			return err
		}
	}
	checker.Repository, err = absoluteIfCheckout(t.flags.Repo)
	if err != nil {
		return err
	}
	checker.Git = env.Git()
	checker.Policy = t.settings.Policy
	report, err := checker.Check(ctx, file)
	if errors.Is(err, cpo.ErrNoRepository) {
		return fmt.Errorf("%w: give its URL or a checkout with --repo", err)
	}
	if err != nil {
		return err
	}
	t.results.set(report)
	switch t.flags.Output {
	case "json":
		err = report.WriteJSON(env.Stdout)
	case "github":
		err = report.WriteGitHub(env.Stdout, t.flags.File)
	default:
		err = report.WriteText(env.Stdout, t.flags.File)
	}
	return errors.Join(err, report.Err(t.flags.File))
}

// readInput reads a file, or stdin for "-".
func readInput(path string) ([]byte, error) {
	if path == "-" {
		path = os.Stdin.Name()
	}
	return cpo.ReadFile(path)
}

func absoluteIfCheckout(repository string) (string, error) {
	if repository == "" || strings.Contains(repository, "://") {
		return repository, nil
	}
	if info, err := os.Stat(repository); err != nil || !info.IsDir() {
		return "", errors.New("--repo is neither a directory nor a URL: give a checkout, or an address with https://")
	}
	dir, err := filepath.Abs(repository)
	if err != nil {
		return "", err
	}
	// As in git, any directory of a checkout names it. A bare repository has objects in place of .git.
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if has(top, ".git") || has(top, "objects") && has(top, "HEAD") {
			return top, nil
		}
	}
	return "", fmt.Errorf("--repo names %s, which is not in a git checkout: give one, or an address with https://", dir)
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// readKeyFiles replaces each path with what the file holds. It runs before the admission's settings are read, so
// only a flag can name a file.
func readKeyFiles(keys []string) error {
	for i, key := range keys {
		if strings.Contains(key, "-----BEGIN") {
			continue
		}
		text, err := os.ReadFile(key)
		if err != nil {
			return fmt.Errorf("reading a public key: %w", err)
		}
		keys[i] = string(text)
	}
	return nil
}
