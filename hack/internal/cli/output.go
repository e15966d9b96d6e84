package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// format is the flag -o.
type format struct{ json bool }

func (f *format) register(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "the output's format: text or json")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
}

func (f *format) Type() string { return "format" }

func (f *format) String() string {
	if f.json {
		return "json"
	}
	return "text"
}

func (f *format) Set(name string) error {
	if f.json = name == "json"; !f.json && name != "text" {
		return errors.New("it must be text or json")
	}
	return nil
}

// A printer writes text in which nothing from outside can act on the terminal.
type printer struct {
	out    io.Writer
	colour bool
}

func newPrinter(out io.Writer) printer {
	file, isFile := out.(*os.File)
	return printer{out, isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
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

// line is Fprintf with a final newline. Arguments of type coloured keep their colour on a terminal.
func (p printer) line(format string, args ...any) {
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			args[i] = printable(arg)
		case coloured:
			if args[i] = printable(arg.text); p.colour {
				args[i] = fmt.Sprintf("\x1b[%dm%s\x1b[0m", arg.tone, args[i])
			}
		}
	}
	fmt.Fprintf(p.out, format+"\n", args...)
}

func (p printer) warn(warnings ...string) {
	for _, warning := range warnings {
		p.line("%s %s", coloured{doubt, "WARNING:"}, warning)
	}
}

func (p printer) json(value any) error {
	encoder := json.NewEncoder(p.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// print writes value as JSON, or else calls asText.
func (f *format) print(out printer, value any, asText func()) error {
	if f.json {
		return out.json(value)
	}
	asText()
	return nil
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

// progress returns where to tell of work under way, which must not mix with JSON.
func (f *format) progress(out printer) printer {
	if f.json {
		return printer{out: io.Discard}
	}
	return out
}
