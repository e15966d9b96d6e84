package cpo

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/network"
)

// checkClaimLines finds the claims that cannot be true of any image. newRows are those of every platform.
func checkClaimLines(claims []claim, newRows []row) (findings []Finding) {
	for _, c := range claims {
		add := func(format string, args ...any) {
			message := fmt.Sprintf("line %d of the description ", c.line) + fmt.Sprintf(format, args...)
			findings = append(findings, Finding{Rule: ruleFixMissing, Message: message})
		}
		if c.minor == "" {
			add(`is almost a claim, and was not checked: start it with "branch: 4.20 wants:", with no bullet or other mark`)
			continue
		}
		if len(c.unclear) > 0 {
			add("wants %s, which is not a pull request: give its URL or its number", words.List(c.unclear))
		} else if len(c.wanted) == 0 {
			add("names no pull request: give URLs or numbers after wants:")
		}
		if !slices.ContainsFunc(newRows, func(r row) bool { return r.minor() == c.minor }) {
			add("is about %s, and no version of %[1]s gets a new image: correct the minor, or remove the line", c.minor)
		}
	}
	return findings
}

// checkClaims compares the new images of one platform with what the description says of their minors.
func (c contents) checkClaims(t table, newRows []row) (findings []Finding) {
	if c.Wants == nil {
		return nil
	}
	for _, rows := range byMinor(newRows) {
		minor := rows[0].minor()
		wanted, claimed := wantedOf(c.claims, minor)
		rule := ruleUnclaimed
		if len(c.claims) == 0 {
			rule = ruleFixMissing
		}
		for _, rows := range byImage(rows) {
			if claimed {
				findings = append(findings, c.checkWanted(t, rows, wanted)...)
				continue
			}
			findings = append(findings, t.about(rows, rule, "the description does not say what %s must hold: "+
				`add a line that starts with "branch: %s wants:" and lists the pull requests, with no bullet or code fence`,
				rows[0].Image, minor))
		}
	}
	return findings
}

// checkWanted takes the rows of one minor that share one new image.
func (c contents) checkWanted(t table, rows []row, wanted []lineage.Name) (findings []Finding) {
	image := rows[0].Image
	built := c.sources[image]
	if built.err != nil {
		finding := t.about(rows, ruleUnverified, "the claim on %s could not be checked: %v", image, built.err)
		finding.Severity = Error
		finding.outage = errors.Is(built.err, network.ErrUnavailable)
		return []Finding{finding}
	}
	for _, name := range wanted {
		if why := c.whyMissing(name, built.commit); why != "" {
			findings = append(findings, t.about(rows, ruleFixMissing,
				"%s, built from %.10s, lacks %s: %s", image, built.commit, name, why))
		}
	}
	return findings
}

// whyMissing returns "" if the commit holds the pull request.
func (c contents) whyMissing(name lineage.Name, commit string) string {
	changes, err := c.graph.Find(name)
	if errors.Is(err, lineage.ErrNotMerged) {
		return "no merge on any branch has that number, so correct it, or merge the pull request and build again"
	}
	if err != nil {
		return fmt.Sprintf("%v, so correct the link", err)
	}
	change := changes[0]
	if change.In(commit) == lineage.Held {
		return ""
	}
	if revert, found := change.RevertIn(commit); found {
		return fmt.Sprintf("%s reverted it, so use a build that has the fix again", revert)
	}
	return fmt.Sprintf("it was merged as %.10s, later or on another branch, so use a newer build, "+
		"or name this branch's own backport", change.Commit)
}
