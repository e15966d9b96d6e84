package changelog

import (
	"regexp"
	"slices"
	"strings"
)

const jiraKey = `[A-Z][A-Z0-9_]*-\d+`

var (
	branchLabels = regexp.MustCompile(`^(?:\[[\w.-]+\]\s*)*`)
	leadingBugs  = regexp.MustCompile(`^[Bb]ugs?\s([\d\s,]+)[:-]\s*`)

	// keyList is one key or several. The last group is set if more of a longer name follows, as in CVE-2025-1234.
	keyList = regexp.MustCompile(`\b` + jiraKey + `(?:(?:[\s,&/+]|and\b)+` + jiraKey + `)*\b([-.]\d)?`)
	oneKey  = regexp.MustCompile(jiraKey)
	// standard matches the names that only look like keys.
	standard = regexp.MustCompile(`^(?:CVE|CWE|GO|RH[SBE]A|KEP|RFC|ISO|FIPS|UTF|SHA|AES|RSA|TLS|HTTP)-|^P-(256|384|521)$`)

	// A key is the pull request's own after one of these, such as "fix(cpo): ", "[release 4.20] " or "Fixes "...
	beforeOwnKey = regexp.MustCompile(`(?i)(?:^|[:,(\[\]"]|\s[-–|]|\b(?:bugs?|fix(?:e[sd])?|closes|resolves|jira)-?)\s*$`)
	// ...or before a colon. Elsewhere it is only mentioned, as in "Skip the test until TEAM-1 is done".
	afterOwnKey = regexp.MustCompile(`^\s*:\s*`)
	// leadingKeyEnd is what parts a key at the start from the subject.
	leadingKeyEnd = regexp.MustCompile(`^[\s,]*[:-]?\s*`)

	// The keys that follow this belong to the pull request that is reverted.
	revertedTitle = regexp.MustCompile(`(?i)(?:^|[:\]]\s*)revert(?:s|ing)?\b`)
)

// splitTitle returns the issues that a title of one line is for, sorted, and the rest of it.
func splitTitle(title string) (issues []string, subject string) {
	labels := branchLabels.FindString(title)
	issues, _ = cutKeys(labels)
	title = strings.TrimLeft(title[len(labels):], ": ")
	if match := leadingBugs.FindStringSubmatch(title); match != nil {
		issues = append(issues, strings.Fields(strings.ReplaceAll(match[1], ",", " "))...)
		title = title[len(match[0]):]
	}
	own, reverted := title, ""
	if at := revertedTitle.FindStringIndex(title); at != nil {
		end := at[0] + strings.IndexAny(title[at[0]:], "Rr")
		own, reverted = title[:end], title[end:]
	}
	keys, subject := cutKeys(own)
	issues = append(issues, keys...)
	slices.Sort(issues)
	return slices.Compact(issues), strings.TrimSpace(subject + reverted)
}

// cutKeys returns the text's own keys. It takes out those that stand at its start or before a colon.
func cutKeys(text string) (keys []string, rest string) {
	var kept strings.Builder
	keptUpTo, readUpTo := 0, 0
	for _, at := range keyList.FindAllStringSubmatchIndex(text, -1) {
		before, after := text[max(readUpTo-1, 0):at[0]], text[at[1]:]
		readUpTo = at[1]
		listed := oneKey.FindAllString(text[at[0]:at[1]], -1)
		own := slices.Clone(listed)
		if isLonger := at[2] >= 0; isLonger {
			own = own[:len(own)-1]
		}
		own = slices.DeleteFunc(own, standard.MatchString)
		separator := afterOwnKey.FindString(after)
		if separator == "" && !beforeOwnKey.MatchString(before) {
			continue
		}
		keys = append(keys, own...)
		if at[0] == 0 {
			separator = leadingKeyEnd.FindString(after)
		}
		if len(own) == len(listed) && separator != "" {
			kept.WriteString(text[keptUpTo:at[0]])
			keptUpTo = at[1] + len(separator)
		}
	}
	return keys, kept.String() + text[keptUpTo:]
}
