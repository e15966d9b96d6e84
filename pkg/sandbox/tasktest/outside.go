package tasktest

import (
	"os"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

// Witness returns the path of a program such as oc or oras. Without it the test is skipped, unless
// NIGHTSHIFT_REQUIRE_WITNESSES is set.
func Witness(t testing.TB, program string) string {
	t.Helper()
	return expect.Witness(t, program)
}

// PublicData returns a path in the third-party test data that NIGHTSHIFT_PUBLIC_DATA names, or skips the test.
func PublicData(t testing.TB, path string) string {
	t.Helper()
	return expect.PublicData(t, path)
}

// Command runs a program with a home of its own, and returns its standard output or stops the test.
func Command(t testing.TB, env []string, program string, args ...string) string {
	t.Helper()
	return expect.Command(t, env, program, args...)
}

// Long reports whether NIGHTSHIFT_LONG_TESTS asks for the slow tests too.
func Long() bool { return os.Getenv("NIGHTSHIFT_LONG_TESTS") != "" }

// HyperShiftHistory makes a repository with the shape of HyperShift's history, from the public data.
func HyperShiftHistory(t testing.TB) *sandbox.Repository {
	t.Helper()
	repository := &sandbox.Repository{Dir: t.TempDir()}
	Command(t, []string{"HOME=" + os.Getenv("HOME")}, "python3", PublicData(t, "history/rebuild"), repository.Dir)
	return repository
}
