// Package tasktest runs a task's main as a real process, from that task's own tests.
package tasktest

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

const actAsTask = "NIGHTSHIFT_TEST_ACT_AS_TASK"

// Quick is a network policy whose retries take less than a second in all.
var Quick = network.Policy{Timeout: 2 * time.Second}

// Main is a task's TestMain. It lets the test binary start itself again as the task.
func Main(m *testing.M, main func()) {
	if os.Getenv(actAsTask) != "" {
		main()
	}
	os.Exit(m.Run())
}

// Sandbox starts a sandbox that stops with the test.
func Sandbox(t testing.TB) *sandbox.Sandbox {
	s := sandbox.Start(t.TempDir())
	t.Cleanup(s.Close)
	return s
}

// Sample is Sandbox with the sample in it.
func Sample(t testing.TB) (*sandbox.Sandbox, *sandbox.Sample) {
	t.Helper()
	s := Sandbox(t)
	sample, err := s.AddSample()
	if err != nil {
		t.Fatal(err)
	}
	return s, sample
}

// History is Sandbox with the sample and its history in it.
func History(t testing.TB) (*sandbox.Sandbox, *sandbox.Sample) {
	s := Sandbox(t)
	return s, Must(s.AddHistory())
}

// ReferenceArgs are the five params as arguments.
func ReferenceArgs(r konflux.References) []string {
	return []string{
		"--release=" + r.Release, "--releasePlan=" + r.ReleasePlan, "--releasePlanAdmission=" + r.Admission,
		"--releaseServiceConfig=" + r.Config, "--snapshot=" + r.Snapshot,
	}
}

// Outcome is how a task ended.
type Outcome struct {
	Code        int
	Log, Stdout string
	Results     map[string]string
}

// Run runs the task with a home of its own and short pauses between retries. env holds NAME=value pairs.
func Run(t testing.TB, env []string, args ...string) Outcome {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return RunProgram(t, self, append([]string{actAsTask + "=1"}, env...), args...)
}

// RunProgram is Run for a task that has been built already. It needs no Main.
func RunProgram(t testing.TB, program string, env []string, args ...string) Outcome {
	t.Helper()
	results := t.TempDir()
	var stdout, log strings.Builder
	task := exec.CommandContext(t.Context(), program, append([]string{"--results-dir=" + results}, args...)...)
	task.Env = append([]string{
		"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "NIGHTSHIFT_REQUEST_TIMEOUT=3s",
		"GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), // Under go test -cover, a task without it ends with a warning.
	}, env...)
	task.Stdout, task.Stderr = &stdout, &log
	if err := task.Run(); task.ProcessState == nil {
		t.Fatal(err)
	}
	return Outcome{
		Code: task.ProcessState.ExitCode(), Log: log.String(), Stdout: stdout.String(), Results: Results(t, results),
	}
}

// Results reads the files that a task wrote to --results-dir.
func Results(t testing.TB, dir string) map[string]string {
	t.Helper()
	results := map[string]string{}
	for _, file := range Must(os.ReadDir(dir)) {
		results[file.Name()] = string(ReadFile(t, dir, file.Name()))
	}
	return results
}

// Succeeded fails the test unless the task ended well, with every phrase in its log.
func (o Outcome) Succeeded(t testing.TB, phrases ...string) {
	t.Helper()
	if o.Code != 0 {
		t.Fatalf("exit code %d, want 0:\n%s", o.Code, o.Log)
	}
	Contains(t, o.Log, phrases...)
}

// Failed fails the test unless the task ended with code, and with one ERROR line that has every phrase.
func (o Outcome) Failed(t testing.TB, code int, phrases ...string) {
	t.Helper()
	_, last, found := strings.Cut("\n"+o.Log, "\nERROR: ")
	if o.Code != code || !found || strings.Count(last, "\n") != 1 {
		t.Fatalf("exit code %d, want %d and one last ERROR line:\n%s", o.Code, code, o.Log)
	}
	Contains(t, last, phrases...)
}

// Reason returns the reason of a refusal, which is what the task would record on its Release, or "" if it gave none.
func (o Outcome) Reason() string {
	_, rest, _ := strings.Cut("\n"+o.Log, "\nReason: ")
	code, _, _ := strings.Cut(rest, "\n")
	return code
}

// Refused is Failed for the exit code 1 and this reason. names are what the ERROR line must name.
func (o Outcome) Refused(t testing.TB, reason string, names ...string) {
	t.Helper()
	o.Failed(t, 1, names...)
	if o.Reason() != reason {
		t.Errorf("the reason is %q, want %q:\n%s", o.Reason(), reason, o.Log)
	}
}
