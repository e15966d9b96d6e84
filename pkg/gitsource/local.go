package gitsource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
)

// localServer has git serve a directory, so that a checkout is read by the same code as a remote.
type localServer struct{ dir string }

func (s localServer) exchange(ctx context.Context, request []byte, read func(io.Reader) error) error {
	args := []string{"-c", "uploadpack.allowFilter=true", "upload-pack", "--stateless-rpc"}
	if request == nil {
		args = append(args, "--advertise-refs")
	}
	git := exec.CommandContext(ctx, "git", append(args, "--", s.dir)...)
	git.Env = append(git.Environ(), "GIT_PROTOCOL=version=2")
	git.Stdin = bytes.NewReader(request)
	var stderr strings.Builder
	git.Stderr = &stderr
	answer, err := git.StdoutPipe()
	if err != nil {
		return err
	}
	if err := git.Start(); err != nil {
		return fmt.Errorf("reading a checkout needs git: %w", err)
	}
	err = read(answer)
	_ = answer.Close()
	failed := git.Wait() != nil
	if failed && stderr.Len() > 0 && !errors.Is(err, ErrUnknownCommit) {
		return errors.New(strings.TrimSpace(stderr.String()))
	}
	return err
}
