package cpo

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/lineage"
)

var (
	markdownLink = regexp.MustCompile(`\[([^\[\]]*)\]\((http[^)\s]+)\)`)
	hashNumber   = regexp.MustCompile(`#\d+`)
	// claimWord is a link, or else the text between two separators.
	claimWord    = regexp.MustCompile(`https?://[^\s,;|()\[\]{}<>]+|[^\s,;|()\[\]{}<>&+]+`)
	numberPrefix = regexp.MustCompile(`(?i)^(?:pr|pull)[-/#]?(\d)`)
	// mayBeAName matches a word that must not be passed over, as "e2e" may be.
	mayBeAName = regexp.MustCompile(`\d$|#\d|/pulls?/|^\d+\W|^\d{3}|^[0-9a-f]*\d[0-9a-f]{6,}$`)
	// numberRange names pull requests that it does not spell out.
	numberRange = regexp.MustCompile(`#\d+\s+(?:[-–—…]|\.\.+|to|through)\s+#\d+`)
)

// readWords adds what one line of a claim names. It stops once the claim is past the limit.
func (c *claim) readWords(text string) {
	text = markdownLink.ReplaceAllStringFunc(text, func(link string) string {
		parts := markdownLink.FindStringSubmatch(link)
		return " " + strings.Join(hashNumber.FindAllString(parts[1], -1), " ") + " " + parts[2] + " "
	})
	if span := numberRange.FindString(text); span != "" {
		c.unclear = append(c.unclear, fmt.Sprintf("%q", span))
	}
	for c.size() <= maxClaimed {
		at := claimWord.FindStringIndex(text)
		if at == nil {
			return
		}
		c.readWord(text[at[0]:at[1]])
		text = text[at[1]:]
	}
}

func (c *claim) readWord(word string) {
	word = strings.TrimFunc(word, func(r rune) bool { return r != '#' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name, err := lineage.ParseName(numberPrefix.ReplaceAllString(word, "#$1"))
	switch {
	case err == nil && name.PullRequest > 0 && strings.Count(word, "/pull/") <= 1:
		c.wanted = append(c.wanted, name)
	case mayBeAName.MatchString(word):
		c.unclear = append(c.unclear, fmt.Sprintf("%.200q", gitsource.Canonical(word)))
	}
}
