package lineage

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// git revert writes the first, and GitHub's button the second and third.
	revertsCommit = regexp.MustCompile(`(?i)\bThis\s+reverts\s+commit\s+([0-9a-f]{7,40})\b`)
	revertsNumber = regexp.MustCompile(`(?m)^Reverts (?:[\w.-]+/[\w.-]+)?#(\d{1,9})\b`)
	revertBranch  = regexp.MustCompile(`^Merge pull request #\d+ from [^/\s]+/revert-(\d{1,9})-`)

	// These read a title that has no labels.
	revertsTitle   = regexp.MustCompile(`(?i)^(revert|reapply)(?::? ["'](.+)["']|: (.+))`)
	numberInRevert = regexp.MustCompile(
		`(?i)^revert:? (?:(?:"?Merge pull request |PR ?)?#(\d{1,9})\b|".*\(#(\d{1,9})\)"$)`)

	// A backport has other labels, issues and numbers than its original.
	titleLabels  = regexp.MustCompile(`^(?:\[[\w.-]+\]:?\s*|[A-Z]+-(?:\d+|JIRA|ISSUE)[\s,:]+)+`)
	titleNumbers = regexp.MustCompile(`(?:\s*\(#\d+\))+$`)
)

// A revertFinder reads the commits from oldest to newest.
type revertFinder struct {
	*Graph
	// byTitle has the commits that have been read, oldest first.
	byTitle  map[string][]int
	isRevert set
}

// findReverts fills in each commit's reverts. To revert a merge is to revert all that it brought in, and to revert
// one commit of a pull request is to revert the pull request: a part of a fix is not the fix.
func (g *Graph) findReverts() {
	f := revertFinder{Graph: g, byTitle: map[string][]int{}, isRevert: make(set, len(g.commits))}
	for i, c := range g.commits {
		if mayRevert(c.Subject) || mayRevert(c.Body) {
			f.read(i)
		}
		title := c.title()
		f.byTitle[title] = append(f.byTitle[title], i)
	}
}

// mayRevert spares most commits the patterns and the walks.
func mayRevert(text string) bool {
	return strings.Contains(text, "evert") || strings.Contains(text, "EVERT") ||
		strings.Contains(text, "eapply") || strings.Contains(text, "EAPPLY")
}

func (f revertFinder) read(revert int) {
	if f.isRevert.hasAny(f.contents(revert)) {
		return // The commits of a pull request say more exactly than its title what it reverts.
	}
	before := f.ancestryOf(revert)
	for _, target := range f.targets(f.commits[revert], before) {
		f.isRevert[revert] = true
		for _, undone := range slices.Concat(f.contents(target), f.mergesOf(target, revert)) {
			// A pull request that reverts one of its own commits comes after that revert, and is whole.
			if c := &f.commits[undone]; before.precedes(undone) && !slices.Contains(c.reverts, revert) {
				c.reverts = append(c.reverts, revert)
			}
		}
	}
}

// targets returns what c reverts among its ancestors, by the most exact of the names that it gives.
func (f revertFinder) targets(c commit, before *ancestry) []int {
	for _, named := range [][]int{f.namedByID(c), f.namedByNumber(c)} {
		var targets []int
		for _, position := range named {
			targets = append(targets, f.originalOrCopies(position, before)...)
		}
		if len(targets) > 0 {
			return targets
		}
	}
	match := revertsTitle.FindStringSubmatch(c.title())
	if match == nil {
		return nil
	}
	title := match[2] + match[3] // One of them matched.
	if strings.EqualFold(match[1], "reapply") {
		return f.newest(`Revert "`+title+`"`, before)
	}
	return f.newest(bareTitle(title), before)
}

func (f revertFinder) namedByID(c commit) (named []int) {
	for _, match := range revertsCommit.FindAllStringSubmatch(c.Subject+"\n"+c.Body, -1) {
		if position, found := f.position(strings.ToLower(match[1])); found {
			named = append(named, position)
		}
	}
	return named
}

func (f revertFinder) namedByNumber(c commit) (named []int) {
	matches := revertsNumber.FindAllStringSubmatch(c.Body, -1)
	if mayRevert(c.title()) {
		matches = slices.Concat(matches,
			revertBranch.FindAllStringSubmatch(c.Subject, 1), numberInRevert.FindAllStringSubmatch(c.title(), 1))
	}
	for _, match := range matches {
		number, _ := strconv.Atoi(strings.Join(match[1:], "")) // One group matched, with at most nine digits.
		if position, found := f.merged[number]; found {
			named = append(named, position)
		}
	}
	return named
}

// originalOrCopies returns a commit if it is among before. Otherwise the revert was picked from another branch, and
// what it undoes here are the copies of that commit, which have the same titles.
func (f revertFinder) originalOrCopies(original int, before *ancestry) (copies []int) {
	if before.precedes(original) {
		return []int{original}
	}
	for _, position := range f.contents(original) {
		if c := f.commits[position]; !c.IsMerge {
			copies = append(copies, f.newest(c.title(), before)...)
		}
	}
	return copies
}

// newest returns the last commit with a title, if there is one.
func (f revertFinder) newest(title string, among *ancestry) []int {
	for _, position := range slices.Backward(f.byTitle[title]) {
		if among.precedes(position) {
			return []int{position}
		}
	}
	return nil
}

// title returns the bare title of a commit or, for one of GitHub's merges, of its pull request.
func (c commit) title() string {
	if c.IsMerge && c.Body != "" && strings.HasPrefix(c.Subject, "Merge pull request #") {
		firstLine, _, _ := strings.Cut(c.Body, "\n")
		return bareTitle(firstLine)
	}
	return bareTitle(c.Subject)
}

func bareTitle(title string) string {
	title = strings.TrimSpace(title)
	title = title[len(titleLabels.FindString(title)):]
	if strings.HasSuffix(title, ")") {
		title = titleNumbers.ReplaceAllString(title, "")
	}
	// A reapply looks for its revert by the title, in the spelling that git gives it.
	if word, rest, _ := strings.Cut(title, " "); word != "Revert" && strings.EqualFold(word, "revert") {
		return "Revert " + rest
	}
	return title
}
