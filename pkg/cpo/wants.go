package cpo

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/disk"
	"github.com/nightshift/nightshift/pkg/lineage"
)

// maxClaimed limits what all the claims of a description name. Each pull request costs a walk through the history.
const maxClaimed = 1000

var (
	claimLine = regexp.MustCompile(`(?i)^\s*branch:\s*(\d*\.\d*)\s*wants:(.*)$`)
	// almostAClaim is one after a bullet, in bold, or with a typo in its first words.
	almostAClaim = regexp.MustCompile(`(?i)^[^\pL<]*branch\W+\S*\d\.\d\S*\W+wants?\b.*\d`)

	bullet        = regexp.MustCompile(`^(?:[-*+•]|\d{1,2}[.)])\s+(?:\[[ xX]\])?`)
	checklistItem = regexp.MustCompile(`^[-*+]\s+\[[ xX]\]`)
	// These tell a list that goes on from the text that follows it.
	leftOpen       = regexp.MustCompile(`(?i)(?:[,;:&+(\\]|\b(?:and|plus|also|with))$|\([^)]*$`)
	startsWithName = regexp.MustCompile(
		`(?i)^(?:\W|and\b|also\b|plus\b)*(?:#\d|(?:pr|pull)s?\W*\d|\S*/pull/\d|\d+\s*(?:,|$))`)
	startsNewText = regexp.MustCompile(`^(?:#+\s|<!--|/\pL|[*_>\s]*\p{Lu})`)
)

// A claim is a line of a pull request's description, with the lines onto which it wraps: the new images of a minor
// hold these pull requests.
type claim struct {
	// minor is "" for a line that is almost a claim.
	minor  string
	line   int
	wanted []lineage.Name
	// unclear are the words that may be meant as a pull request, and are none. HyperShift's own check takes
	// OCPBUGS-123 for #123, which every image holds.
	unclear []string
}

func (c *claim) size() int { return len(c.wanted) + len(c.unclear) }

// parseClaims finds the claims that HyperShift's own check does: each starts its line, and is not in a fence.
func parseClaims(description []byte) (claims []claim, err error) {
	lines, err := linesOutsideFences(description)
	if err != nil {
		return nil, err
	}
	total := 0
	for i, line := range lines {
		if !isClaimOrAlmost(line) {
			continue
		}
		c := claim{line: i + 1}
		if match := claimLine.FindStringSubmatch(line); match != nil {
			c.minor = match[1]
			c.readWords(match[2])
			c.readWrapped(line, lines[i+1:])
		}
		claims = append(claims, c)
		if total += max(c.size(), 1); total > maxClaimed {
			return nil, fmt.Errorf("the claims in the pull request's description name more than the limit of %d "+
				"pull requests: list only the fixes that the new images are for", maxClaimed)
		}
	}
	// With no claim at all, each new image says so itself.
	if !slices.ContainsFunc(claims, func(c claim) bool { return c.minor != "" }) {
		return nil, nil
	}
	return claims, nil
}

func isClaimOrAlmost(line string) bool {
	return claimLine.MatchString(line) || almostAClaim.MatchString(line)
}

// linesOutsideFences returns every line, trimmed. Those of a fence are empty.
func linesOutsideFences(description []byte) (lines []string, err error) {
	if len(description) > maxFileSize {
		return nil, fmt.Errorf("the pull request's description is larger than the limit of %d MiB", maxFileSize>>20)
	}
	text, err := disk.DecodeText(bytes.NewReader(description), "the pull request's description", maxFileSize)
	if err != nil {
		return nil, err
	}
	// Text that is pasted from a web page has spaces that do not break.
	plain := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(text))
	fenced := false
	for line := range strings.SplitSeq(plain, "\n") {
		isFence := strings.HasPrefix(line, "```")
		fenced = fenced != isFence
		if fenced || isFence {
			line = ""
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines, nil
}

// readWrapped adds the lines that go on with the list, which so far ends in previous.
func (c *claim) readWrapped(previous string, following []string) {
	afterGap := false
	for _, line := range following {
		if line == "" {
			afterGap = true
			continue
		}
		if isClaimOrAlmost(line) || !continuesList(previous, line, afterGap) {
			return
		}
		c.readWords(bullet.ReplaceAllString(line, ""))
		previous, afterGap = line, false
	}
}

func continuesList(previous, line string, afterGap bool) bool {
	switch {
	case startsWithName.MatchString(bullet.ReplaceAllString(line, "")):
		return true
	case checklistItem.MatchString(line):
		return false
	case afterGap:
		return bullet.MatchString(line) && (leftOpen.MatchString(previous) || bullet.MatchString(previous))
	}
	return leftOpen.MatchString(previous) || bullet.MatchString(line) || !startsNewText.MatchString(line)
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
