package cpo

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// WriteText writes the changes, then each finding as "file:line: severity rule: message", then the summary.
func (r *Report) WriteText(out io.Writer, file string) error {
	return r.write(out, func(f Finding) string { return f.Text(file) })
}

var (
	commandData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// WriteGitHub is WriteText with the findings as workflow commands, which GitHub shows on a pull request's lines.
func (r *Report) WriteGitHub(out io.Writer, file string) error {
	return r.write(out, func(f Finding) string {
		level := strings.Replace(string(f.Severity), string(Info), "notice", 1)
		return fmt.Sprintf("::%s file=%s,line=%d,title=%s::%s", level, commandProperty.Replace(file), f.Line, f.Rule, commandData.Replace(f.Message))
	})
}

func (r *Report) write(out io.Writer, format func(Finding) string) error {
	var lines []string
	for _, change := range r.Changes {
		lines = append(lines, change.String())
	}
	for _, finding := range r.Findings {
		lines = append(lines, format(finding))
	}
	var text strings.Builder
	for _, line := range slices.Concat(lines, r.Notes, []string{r.Summary()}) {
		// GitHub's older form of a command is obeyed anywhere in a line.
		text.WriteString(strings.ReplaceAll(words.OneLine(line), "##[", "# #[") + "\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// WriteJSON writes the verdict and the findings, and any changes and notes.
func (r *Report) WriteJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Verdict  Verdict   `json:"verdict"`
		Findings []Finding `json:"findings"`
		Changes  []Change  `json:"changes,omitempty"`
		Notes    []string  `json:"notes,omitempty"`
	}{r.Verdict(), append([]Finding{}, r.Findings...), r.Changes, r.Notes})
}
