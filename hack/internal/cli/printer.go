package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/sirupsen/logrus"
	"golang.org/x/term"

	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

// A printer writes text in which nothing from outside can start a line, act on the terminal, or command a CI system.
type printer struct {
	out    io.Writer
	colour bool
}

func newPrinter(out io.Writer) printer {
	wantsColour := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return printer{out: out, colour: wantsColour && isTerminal(out)}
}

func isTerminal(out io.Writer) bool {
	if watched, ok := out.(*exit.Output); ok {
		out = watched.Unwrap()
	}
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// A tone is an ANSI colour. All have two digits, so that coloured columns still line up.
type tone int

const (
	bad     tone = 31
	good    tone = 32
	doubt   tone = 33
	neutral tone = 39
)

type coloured struct {
	tone tone
	text string
}

func (p printer) paint(tone tone, text string) string {
	if !p.colour {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", tone, text)
}

// line is Fprintf with a final newline. Only the format can break the line: each argument is made safe.
func (p printer) line(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case int, float64:
			safe[i] = arg
		case coloured:
			safe[i] = p.paint(arg.tone, task.SafeLine(arg.text))
		default:
			safe[i] = task.SafeLine(fmt.Sprint(arg))
		}
	}
	fmt.Fprintf(p.out, format+"\n", safe...)
}

// markdown prints text that the library has laid out in lines.
func (p printer) markdown(text string) {
	for line := range strings.Lines(text) {
		p.line("%s", strings.TrimSuffix(line, "\n"))
	}
}

// diff keeps tabs, which a file may be indented with.
func (p printer) diff(text string) {
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		for i, cell := range cells {
			cells[i] = task.SafeLine(cell)
		}
		tone := neutral
		switch line[0] {
		case '+':
			tone = good
		case '-':
			tone = bad
		}
		fmt.Fprintln(p.out, p.paint(tone, strings.Join(cells, "\t")))
	}
}

func (p printer) warn(warnings ...string) {
	for _, warning := range warnings {
		p.line("%s %s", coloured{doubt, "WARNING:"}, warning)
	}
}

func (p printer) json(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// GitHub Actions obeys ##[ anywhere in a line. To a reader of JSON, the escape means the same text.
	_, err := io.WriteString(p.out, strings.ReplaceAll(text.String(), "##[", `#\u0023[`))
	return err
}

// table lines up the tab-separated cells that rows prints.
func (p printer) table(rows func(printer)) {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	rows(printer{aligned, p.colour})
	_ = aligned.Flush()
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(p.out, strings.TrimRight(line, " \n"))
	}
}

// logger returns a logger for the library, which prints each entry of this level or a worse one.
func (p printer) logger(level logrus.Level) logrus.FieldLogger {
	return &logrus.Logger{Out: io.Discard, Formatter: printingFormatter{p}, Level: level}
}

type printingFormatter struct{ printer }

func (f printingFormatter) Format(entry *logrus.Entry) ([]byte, error) {
	if entry.Level <= logrus.WarnLevel {
		f.warn(entry.Message)
	} else {
		f.line("%s", entry.Message)
	}
	return nil, nil
}
