// Package expect has the checks of tasktest, for tests that need no sandbox. Such a test links several times faster
// without one.
package expect

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/nightshift/nightshift/pkg/internal/reason"
)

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

// Equal fails the test unless got and want are deeply equal.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// EqualJSON is Equal for the values that two JSON texts hold.
func EqualJSON(t testing.TB, got, want string) {
	t.Helper()
	var a, b any
	NoError(t, errors.Join(json.Unmarshal([]byte(got), &a), json.Unmarshal([]byte(want), &b)))
	Equal(t, a, b)
}

// Lacks fails the test if text has any of the phrases.
func Lacks(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Errorf("%q is in:\n%s", phrase, text)
		}
	}
}

// Must returns the value of a call that sets a test up, and panics if the call failed.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Reason stops the test unless err has this code. names are what its message must name.
func Reason(t testing.TB, err error, code reason.Code, names ...string) {
	t.Helper()
	if got := reason.Of(err).Code; err == nil || got != code {
		t.Fatalf("the reason is %q, want %q, of the error: %v", got, code, err)
	}
	Contains(t, err.Error(), names...)
}

// Is stops the test unless err matches the sentinel. names are what its message must name.
func Is(t testing.TB, err, sentinel error, names ...string) {
	t.Helper()
	if !errors.Is(err, sentinel) {
		t.Fatalf("the error does not match %q: %v", sentinel, err)
	}
	Contains(t, err.Error(), names...)
}
