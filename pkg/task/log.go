package task

import (
	"io"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/scrub"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

func newLogger(out io.Writer) *logrus.Logger {
	return &logrus.Logger{Out: out, Formatter: plainLines{}, Level: logrus.InfoLevel}
}

// SafeLine makes text from outside safe to show as one line. It has no control character, no recognisable secret, and
// nothing that GitHub Actions would obey as a command.
func SafeLine(text string) string {
	text = scrub.Text(words.OneLine(text))
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, "::", `\::`, 1)
	}
	return strings.ReplaceAll(text, "##[", "# #[")
}

// plainLines writes each entry as exactly one line, so that text from outside cannot pose as another entry.
type plainLines struct{}

func (plainLines) Format(entry *logrus.Entry) ([]byte, error) {
	line := joinLines(entry.Message)
	if entry.Level <= logrus.WarnLevel {
		line = strings.ToUpper(entry.Level.String()) + ": " + line
	}
	return []byte(SafeLine(line) + "\n"), nil
}

func joinLines(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", "; ") }
