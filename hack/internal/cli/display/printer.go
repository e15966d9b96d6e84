// Package display prints for people and for programs.
package display

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/sirupsen/logrus"
	"golang.org/x/term"

	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

// A Printer writes text in which nothing from outside can start a line, act on the terminal, or command a CI system.
type Printer struct {
	out    io.Writer
	colour bool
}

// New returns a Printer, which uses colour if out is a terminal.
func New(out io.Writer) Printer {
	wantsColour := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return Printer{out: out, colour: wantsColour && isTerminal(out)}
}

func isTerminal(out io.Writer) bool {
	if watched, ok := out.(*exit.Output); ok {
		out = watched.Unwrap()
	}
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// A Tone is an ANSI colour. All have two digits, so that coloured columns still line up.
type Tone int

// The tones.
const (
	Bad     Tone = 31
	Good    Tone = 32
	Doubt   Tone = 33
	Neutral Tone = 39
)

// Of gives text the tone.
func (t Tone) Of(text string) Coloured { return Coloured{t, text} }

// Coloured is an argument of Line that a terminal shows in colour.
type Coloured struct {
	Tone Tone
	Text string
}

func (p Printer) paint(tone Tone, text string) string {
	if !p.colour {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", tone, text)
}

// Line is Fprintf with a final newline. Only the format can break the line: each argument is made safe.
func (p Printer) Line(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case int, float64:
			safe[i] = arg
		case Coloured:
			safe[i] = p.paint(arg.Tone, task.SafeLine(arg.Text))
		default:
			safe[i] = task.SafeLine(fmt.Sprint(arg))
		}
	}
	fmt.Fprintf(p.out, format+"\n", safe...)
}

// Lines prints text that the library has laid out in lines.
func (p Printer) Lines(text string) {
	for line := range strings.Lines(text) {
		p.Line("%s", strings.TrimSuffix(line, "\n"))
	}
}

// Diff prints a unified diff. It keeps tabs, which a file may be indented with.
func (p Printer) Diff(text string) {
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		for i, cell := range cells {
			cells[i] = task.SafeLine(cell)
		}
		tone := Neutral
		switch line[0] {
		case '+':
			tone = Good
		case '-':
			tone = Bad
		}
		fmt.Fprintln(p.out, p.paint(tone, strings.Join(cells, "\t")))
	}
}

// Warn prints a line for each warning.
func (p Printer) Warn(warnings ...string) {
	for _, warning := range warnings {
		p.Line("%s %s", Doubt.Of("WARNING:"), warning)
	}
}

// JSON prints a value, indented.
func (p Printer) JSON(value any) error {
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

// Table lines up the tab-separated cells that rows prints.
func (p Printer) Table(rows func(Printer)) {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	rows(Printer{aligned, p.colour})
	_ = aligned.Flush()
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(p.out, strings.TrimRight(line, " \n"))
	}
}

// Logger returns a logger for the library, which prints each entry of this level or a worse one.
func (p Printer) Logger(level logrus.Level) logrus.FieldLogger {
	return &logrus.Logger{Out: io.Discard, Formatter: &printingFormatter{Printer: p}, Level: level}
}

type printingFormatter struct {
	Printer
	// logrus formats entries outside its own lock.
	mutex sync.Mutex
}

func (f *printingFormatter) Format(entry *logrus.Entry) ([]byte, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if entry.Level <= logrus.WarnLevel {
		f.Warn(entry.Message)
	} else {
		f.Line("%s", entry.Message)
	}
	return nil, nil
}
