package changelog

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

var (
	// Besides Markdown's own marks, these start a mention, a reference, an emoji or a bare link on a forge.
	markup     = regexp.MustCompile("[\\\\`*_\\[\\]<>()#!|~&@$%]|:[/\\w]|^[-+/]|^\\d+[.]|www[.]")
	gitHubRepo = regexp.MustCompile(`^https://github\.com/[\w.-]+/[\w.-]+$`)
)

// Escape makes one line of Markdown that shows text as it is.
func Escape(text string) string {
	return markup.ReplaceAllStringFunc(words.OneLine(text), func(match string) string {
		// In "1." and "www." it is the dot that must be escaped.
		if before, ok := strings.CutSuffix(match, "."); ok {
			return before + `\.`
		}
		return `\` + strings.ReplaceAll(match, ":_", `:\_`)
	})
}

// Markdown is the changelog as a list. Pull requests are linked only on github.com.
func (c *Changelog) Markdown() string {
	var out strings.Builder
	linked := gitHubRepo.MatchString(c.Repository)
	fmt.Fprintf(&out, "## Changes from %.10s to %.10s\n\n", c.From, c.To)
	for _, entry := range c.Entries {
		out.WriteString("* ")
		if len(entry.Issues) > 0 {
			out.WriteString(issueLinks(c.Tracker, entry.Issues) + ": ")
		}
		if linked {
			fmt.Fprintf(&out, "%s [#%d](%s/pull/%[2]d)\n", Escape(entry.Subject), entry.Number, c.Repository)
		} else {
			fmt.Fprintf(&out, "%s #%d\n", Escape(entry.Subject), entry.Number)
		}
	}
	switch {
	case c.Elided > 0:
		fmt.Fprintf(&out, "* %s without a pull request\n", words.Count(c.Elided, "commit"))
	case len(c.Entries) == 0:
		out.WriteString("No pull requests.\n")
	}
	if linked {
		fmt.Fprintf(&out, "\n[Full changelog](%s/compare/%s...%s)\n", c.Repository, c.From, c.To)
	}
	return out.String()
}
