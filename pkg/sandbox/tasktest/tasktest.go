// Package tasktest runs a task's main as a real process, from that task's own tests. Like the sandbox, it makes no
// promise of compatibility.
package tasktest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

const actAsTask = "NIGHTSHIFT_TEST_ACT_AS_TASK"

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
	results := t.TempDir()
	var stdout, log strings.Builder
	task := exec.CommandContext(t.Context(), self, append([]string{"--results-dir=" + results}, args...)...)
	task.Env = append([]string{actAsTask + "=1", "HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "NIGHTSHIFT_REQUEST_TIMEOUT=3s"}, env...)
	task.Stdout, task.Stderr = &stdout, &log
	if err := task.Run(); task.ProcessState == nil {
		t.Fatal(err)
	}
	outcome := Outcome{Code: task.ProcessState.ExitCode(), Log: log.String(), Stdout: stdout.String(), Results: map[string]string{}}
	files, _ := filepath.Glob(filepath.Join(results, "*"))
	for _, file := range files {
		outcome.Results[filepath.Base(file)] = string(ReadFile(t, file))
	}
	return outcome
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

// Contains fails the test unless text has every phrase.
func Contains(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

// ErrorContains fails the test unless err is an error with every phrase.
func ErrorContains(t testing.TB, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", phrases)
	}
	Contains(t, err.Error(), phrases...)
}

// NoError stops the test if err is set.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ReadFile returns a file's content or stops the test.
func ReadFile(t testing.TB, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	NoError(t, err)
	return content
}

// Dir makes a directory with these files.
func Dir(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

// Witness returns the path of a program such as oc or oras. Without it the test is skipped, unless
// NIGHTSHIFT_REQUIRE_WITNESSES is set.
func Witness(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("NIGHTSHIFT_REQUIRE_WITNESSES") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%s is not installed", program)
	}
	return path
}

// PublicData returns a path in the third-party test data that NIGHTSHIFT_PUBLIC_DATA names, or skips the test.
func PublicData(t testing.TB, path string) string {
	t.Helper()
	dir := os.Getenv("NIGHTSHIFT_PUBLIC_DATA")
	if dir == "" {
		t.Skip("NIGHTSHIFT_PUBLIC_DATA is not set")
	}
	return filepath.Join(dir, path)
}

// Command runs a program with a home of its own, and returns its standard output or stops the test.
func Command(t testing.TB, env []string, program string, args ...string) string {
	t.Helper()
	var complaint strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = append([]string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}, env...)
	command.Stderr = &complaint
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, out, complaint.String())
	}
	return string(out)
}
