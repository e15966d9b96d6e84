package task

import (
	"io"
	"regexp"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

func newLogger(out io.Writer) *logrus.Logger {
	return &logrus.Logger{Out: out, Formatter: plainLines{}, Level: logrus.InfoLevel}
}

var urlCredentials = regexp.MustCompile(`://[^/\s]+@`)

// plainLines writes each entry as exactly one line, so that text from outside cannot pose as another entry.
type plainLines struct{}

func (plainLines) Format(entry *logrus.Entry) ([]byte, error) {
	line := words.OneLine(strings.ReplaceAll(strings.TrimSpace(entry.Message), "\n", "; "))
	if strings.Contains(line, "://") {
		line = urlCredentials.ReplaceAllString(line, "://")
	}
	if entry.Level <= logrus.WarnLevel {
		line = strings.ToUpper(entry.Level.String()) + ": " + line
	}
	return []byte(line + "\n"), nil
}
