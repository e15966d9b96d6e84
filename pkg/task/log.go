package task

import (
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/sirupsen/logrus"
)

func newLogger(out io.Writer) *logrus.Logger {
	return &logrus.Logger{Out: out, Formatter: plainLines{}, Level: logrus.InfoLevel}
}

var urlCredentials = regexp.MustCompile(`://[^/\s]+@`)

// plainLines writes each entry as exactly one line, so that text from outside cannot pose as another entry.
type plainLines struct{}

func (plainLines) Format(entry *logrus.Entry) ([]byte, error) {
	line := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(strings.TrimSpace(entry.Message), "\n", "; "))
	if strings.Contains(line, "://") {
		line = urlCredentials.ReplaceAllString(line, "://")
	}
	if entry.Level <= logrus.WarnLevel {
		line = strings.ToUpper(entry.Level.String()) + ": " + line
	}
	return []byte(line + "\n"), nil
}
