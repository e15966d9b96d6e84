package expect

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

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
