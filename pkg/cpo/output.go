package cpo

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// WriteText writes the changes, then each finding as "file:line: severity rule: message", then the summary.
func (r *Report) WriteText(out io.Writer, file string) error {
	return r.write(out, func(f Finding) string { return f.Text(file) })
}

// These escape the parts of a workflow command.
var (
	commandData     = strings.NewReplacer("%", "%25")
	commandProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// WriteGitHub is WriteText with the findings as workflow commands, which GitHub shows on a pull request's lines.
func (r *Report) WriteGitHub(out io.Writer, file string) error {
	file = commandProperty.Replace(safeLine(file))
	return r.write(out, func(f Finding) string {
		level := string(f.Severity)
		if f.Severity == Info {
			level = "notice"
		}
		message := commandData.Replace(safeLine(f.Message))
		return fmt.Sprintf("::%s file=%s,line=%d,title=%s::%s", level, file, f.Line, f.Rule, message)
	})
}

func (r *Report) write(out io.Writer, format func(Finding) string) error {
	var text strings.Builder
	for _, change := range r.Changes {
		fmt.Fprintln(&text, change)
	}
	for _, finding := range r.Findings {
		fmt.Fprintln(&text, format(finding))
	}
	for _, note := range r.Notes {
		fmt.Fprintln(&text, safeLine(note))
	}
	fmt.Fprintln(&text, r.Summary())
	_, err := io.WriteString(out, text.String())
	return err
}

// safeLine returns text as one line that GitHub will not take for a workflow command. GitHub obeys "::" at the start of
// a line, after any white space, and the older "##[" anywhere.
func safeLine(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) { // controls, and separators of lines and paragraphs
			return ' '
		}
		return r
	}, text)
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, "::", ": :", 1)
	}
	return strings.ReplaceAll(text, "##[", "# #[")
}

// safeJSON is safeLine for JSON, whose values it leaves the same. The encoder has escaped all other line breaks.
var safeJSON = strings.NewReplacer("##[", `#\u0023[`, "\u0085", `\u0085`)

// WriteJSON writes the verdict and the findings, and any changes and notes.
func (r *Report) WriteJSON(out io.Writer) error {
	document := struct {
		Verdict  Verdict   `json:"verdict"`
		Findings []Finding `json:"findings"`
		Changes  []Change  `json:"changes,omitempty"`
		Notes    []string  `json:"notes,omitempty"`
	}{r.Verdict(), r.Findings, r.Changes, r.Notes}
	if document.Findings == nil {
		document.Findings = []Finding{} // [], not null
	}
	text, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	_, err = safeJSON.WriteString(out, string(text)+"\n")
	return err
}
