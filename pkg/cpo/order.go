package cpo

import (
	"fmt"
	"slices"
)

// A longer gap is a typing error, and its versions are not all listed.
const maxGapListed = 100

// checkOrder finds holes in the runs of versions, and a list that is sorted neither up nor down.
func (t table) checkOrder() (findings []Finding) {
	for i := 1; i < len(t.effective); i++ {
		below, above := t.effective[i-1], t.effective[i]
		if patchesBetween(below, above) > 1 {
			findings = append(findings, t.gap(below, above))
		}
	}
	return append(findings, t.checkSorted()...)
}

// gap makes the finding for the versions between two rows.
func (t table) gap(below, above row) Finding {
	first, last := below.number.Patch()+1, above.number.Patch()-1
	finding := Finding{Rule: ruleGapBetweenImages, Platform: t.platform, Line: above.line}
	for patch := first; patch <= last && patch-first < maxGapListed; patch++ {
		finding.Versions = append(finding.Versions, fmt.Sprintf("%s.%d", below.minor(), patch))
	}
	span := finding.Versions[0]
	if last > first {
		span = fmt.Sprintf("%s-%d", span, last)
	}
	advice := "between two different images: nothing to do if those releases need no fix"
	if below.Image == above.Image {
		finding.Rule = ruleGapSameImage
		finding.Image = above.Image
		advice = "although both neighbours have the same image, so an upgrade into the gap drops the fix: add the entries"
	}
	finding.Message = fmt.Sprintf("%s %s: there is no override, %s", t.platform, span, advice)
	return finding
}

func (t table) checkSorted() []Finding {
	rows := where(t.rows, func(r row) bool { return r.number != nil })
	descending := func(a, b row) int { return b.number.Compare(a.number) }
	if slices.IsSortedFunc(rows, descending) {
		return nil
	}
	for i := 1; i < len(rows); i++ {
		previous, current := rows[i-1], rows[i]
		if current.number.LessThan(previous.number) {
			return []Finding{t.about([]row{current}, ruleUnsorted, "it follows %s: sort the list by version", previous.Version)}
		}
	}
	return nil
}
