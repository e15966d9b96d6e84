package cli_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/nightshift/nightshift/hack/internal/cli"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// stopAt runs a command line, and stops it while it waits for the nth request. ok is false if it made fewer.
func stopAt(t *testing.T, s *sandbox.Sandbox, n int32, line string) (outcome tasktest.Outcome, ok bool) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var requests atomic.Int32
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1) == n {
			stop()
			sandbox.Hang.Inflict(w, r, next)
		}
		next.ServeHTTP(w, r)
	})
	var stdout, stderr strings.Builder
	code := cli.Execute(ctx, strings.Fields(line), strings.NewReader(""), &stdout, &stderr)
	return tasktest.Outcome{Code: code, Stdout: stdout.String(), Log: stderr.String()}, ctx.Err() != nil
}

func TestACommandStoppedAtAnyRequestWritesNothingAndExits3(t *testing.T) {
	for _, line := range []string{
		"status", "status " + sampleTagIn(t, "Rejected"), "changelog latest " + sampleTagIn(t, "Rejected"),
		"doctor --stuck-after 1000000h -n " + sandbox.SampleNamespace,
		"rollout bundle DIR --version 2.11.0 --nightly latest",
		"rollout manifest DIR/extras/2.10.5.json --nightly latest",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			s, _ := tasktest.History(t)
			dir := t.TempDir()
			tasktest.NoError(t, os.CopyFS(dir, sampleBundle))
			manifest := tasktest.ReadFile(t, dir, "extras/2.10.5.json")
			line := strings.Replace(line, "DIR", dir, 1) + clusters(s)
			if strings.HasPrefix(line, "status") {
				line += "--prow-storage " + s.Controller.URL
			}
			for n := int32(1); ; n++ {
				outcome, stopped := stopAt(t, s, n, line)
				if !stopped {
					tasktest.Equal(t, n > 1, true)
					return
				}
				outcome.Failed(t, 3, "stopped before it had finished")
				tasktest.Equal(t, outcome.Stdout, "")
				tasktest.Equal(t, tasktest.ReadFile(t, dir, "extras/2.10.5.json"), manifest)
			}
		})
	}
}

func TestACommandThatWaitsForItsInputCanBeStopped(t *testing.T) {
	t.Parallel()
	silent, writer := io.Pipe()
	defer writer.Close()
	stopped, stop := context.WithCancel(t.Context())
	stop()
	tasktest.Equal(t, cli.Execute(stopped, []string{"status", "-f", "-"}, silent, io.Discard, io.Discard), 3)
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestLostOutputIsAFailure(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"version", "--help", "status --sample", "status --sample -o json", "doctor --sample", "gate lint -",
		"rehearse --print-pipelinerun",
	} {
		var stderr strings.Builder
		code := cli.Execute(t.Context(), strings.Fields(line), strings.NewReader(sandbox.SampleConfig), fullDisk{}, &stderr)
		tasktest.Outcome{Code: code, Log: stderr.String()}.Failed(t, 1, "no space left")
	}
}
