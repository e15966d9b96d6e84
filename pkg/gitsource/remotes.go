package gitsource

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
)

// Remotes returns the addresses of a checkout's remotes, in the form of Canonical. A URL has none.
func (c Client) Remotes(ctx context.Context, repository string) (addresses []string) {
	dir := strings.TrimPrefix(repository, "file://")
	if !c.AllowLocal || !filepath.IsAbs(dir) {
		return nil
	}
	// git fails if there is no remote.
	listed, _ := exec.CommandContext(ctx, "git", "-C", dir, "config", "--get-regexp", `^remote\..*\.url$`).Output()
	for line := range strings.Lines(string(listed)) {
		_, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		addresses = append(addresses, Canonical(address))
	}
	return addresses
}
