package cpo

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/textfile"
	"github.com/nightshift/nightshift/pkg/lineage"
)

var (
	claimLine    = regexp.MustCompile(`(?i)^\s*branch:\s*(\d*\.\d*)\s*wants:(.*)$`)
	markdownLink = regexp.MustCompile(`\[[^\]]*\]\(([^)\s]+)\)`)
	numberPrefix = regexp.MustCompile(`(?i)^(?:pr|pull)[-/#]?(\d)`)
	// punctuated is #12 or a link in brackets, or with a mark after it.
	punctuated  = regexp.MustCompile(`^(?:[(\[](#\d+|http\S+)[)\]]|(#\d+|http\S+?))[!?:]*$`)
	endsInDigit = regexp.MustCompile(`\d$`)
)

// A claim is one line of a pull request's description: the new images of a minor hold these pull requests.
type claim struct {
	minor  string
	line   int
	wanted []lineage.Name
	// unclear are the words that end in a number and name no pull request. HyperShift's own check takes OCPBUGS-123
	// for #123, which every image holds.
	unclear []string
}

// parseClaims finds the lines that HyperShift's own check does: a claim starts its line, and is not in a fence.
func parseClaims(description []byte) (claims []claim, err error) {
	if len(description) > maxFileSize {
		return nil, fmt.Errorf("the pull request's description is larger than the limit of %d MiB", maxFileSize>>20)
	}
	text, err := textfile.Decode(bytes.NewReader(description), "the pull request's description", maxFileSize)
	if err != nil {
		return nil, err
	}
	// Text that is pasted from a web page has spaces that do not break.
	plain := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(text))
	fenced := false
	for i, line := range strings.Split(plain, "\n") {
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		}
		if match := claimLine.FindStringSubmatch(line); match != nil && !fenced {
			c := claim{minor: match[1], line: i + 1}
			c.readWords(match[2])
			claims = append(claims, c)
		}
	}
	return claims, nil
}

func (c *claim) readWords(text string) {
	text = markdownLink.ReplaceAllString(text, " $1 ")
	for word := range strings.FieldsSeq(strings.NewReplacer(",", " ", ";", " ").Replace(text)) {
		word = punctuated.ReplaceAllString(strings.Trim(word, "<>`*\"'."), "$1$2")
		name, err := lineage.ParseName(numberPrefix.ReplaceAllString(word, "#$1"))
		switch {
		case err == nil && name.PullRequest > 0:
			c.wanted = append(c.wanted, name)
		case endsInDigit.MatchString(word):
			c.unclear = append(c.unclear, fmt.Sprintf("%q", gitsource.Canonical(word)))
		}
	}
}

// wantedOf returns what all the claims want of one minor, and whether any is about it.
func wantedOf(claims []claim, minor string) (wanted []lineage.Name, claimed bool) {
	for _, c := range claims {
		if c.minor != minor {
			continue
		}
		claimed = true
		for _, name := range c.wanted {
			if !slices.Contains(wanted, name) {
				wanted = append(wanted, name)
			}
		}
	}
	return wanted, claimed
}
