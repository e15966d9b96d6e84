package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"
)

// outputFlag is the flag -o.
type outputFlag struct{ json bool }

func (f *outputFlag) register(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "the output's format: text or json")
	formats := cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("output", formats)
}

func (f *outputFlag) Type() string { return "format" }

func (f *outputFlag) String() string {
	if f.json {
		return "json"
	}
	return "text"
}

func (f *outputFlag) Set(name string) error {
	if name != "json" && name != "text" {
		return errors.New("it must be text or json")
	}
	f.json = name == "json"
	return nil
}

// print writes value as JSON, or else calls asText.
func (f *outputFlag) print(out printer, value any, asText func()) error {
	if f.json {
		return out.json(value)
	}
	asText()
	return nil
}

// progress returns where to tell of work under way, which must not mix with JSON.
func (f *outputFlag) progress(out printer) printer {
	if f.json {
		return printer{out: io.Discard}
	}
	return out
}
