package tasktest

import (
	"bytes"
	"flag"
	"testing"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/expect"
)

// Contains fails the test unless text has every phrase.
func Contains(t testing.TB, text string, phrases ...string) {
	t.Helper()
	expect.Contains(t, text, phrases...)
}

// ErrorContains fails the test unless err is an error with every phrase.
func ErrorContains(t testing.TB, err error, phrases ...string) {
	t.Helper()
	expect.ErrorContains(t, err, phrases...)
}

// NoError stops the test if err is set.
func NoError(t testing.TB, err error) {
	t.Helper()
	expect.NoError(t, err)
}

// ReadFile returns a file's content or stops the test.
func ReadFile(t testing.TB, path ...string) []byte {
	t.Helper()
	return expect.ReadFile(t, path...)
}

// Dir makes a directory with these files.
func Dir(t testing.TB, files map[string]string) string {
	t.Helper()
	return expect.Dir(t, files)
}

// Equal fails the test unless got and want are deeply equal.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	expect.Equal(t, got, want)
}

// EqualJSON is Equal for the values that two JSON texts hold.
func EqualJSON(t testing.TB, got, want string) {
	t.Helper()
	expect.EqualJSON(t, got, want)
}

// Lacks fails the test if text has any of the phrases.
func Lacks(t testing.TB, text string, phrases ...string) {
	t.Helper()
	expect.Lacks(t, text, phrases...)
}

// Must returns the value of a call that sets a test up, and panics if the call failed.
func Must[T any](value T, err error) T { return expect.Must(value, err) }

// Log returns a logger, and what it has been told.
func Log() (logrus.FieldLogger, *bytes.Buffer) {
	text := new(bytes.Buffer)
	format := &logrus.TextFormatter{DisableQuote: true, DisableTimestamp: true}
	return &logrus.Logger{Out: text, Formatter: format, Level: logrus.InfoLevel}, text
}

// SeedProperties makes pgregory.net/rapid repeatable, unless -rapid.seed is given.
func SeedProperties() {
	if seed := flag.Lookup("rapid.seed"); seed != nil && seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
}
