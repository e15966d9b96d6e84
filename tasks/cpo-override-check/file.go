package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/gitsource"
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
	checker.Repository = t.flags.Repo
	if gitsource.IsPath(t.flags.Repo) {
		if checker.Repository, err = gitsource.FindCheckout(t.flags.Repo); err != nil {
			return fmt.Errorf("--repo takes an https URL or a checkout, and %w", err)
		}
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
