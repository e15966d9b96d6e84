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
		if patchesBetween(below, above) < 2 {
			continue
		}
		first, last := below.number.Patch()+1, above.number.Patch()-1
		finding := Finding{Rule: ruleGapBetweenImages, Platform: t.platform, Line: above.line}
		for patch := first; patch <= last && patch-first < maxGapListed; patch++ {
			finding.Versions = append(finding.Versions, fmt.Sprint(below.minor(), ".", patch))
		}
		span, advice := finding.Versions[0], "between two different images: nothing to do if those releases need no fix"
		if last > first {
			span += fmt.Sprint("-", last)
		}
		if below.Image == above.Image {
			finding.Rule, finding.Image = ruleGapSameImage, above.Image
			advice = "although both neighbours have the same image, so an upgrade into the gap drops the fix: add the entries"
		}
		finding.Message = fmt.Sprintf("%s %s: there is no override, %s", t.platform, span, advice)
		findings = append(findings, finding)
	}

	rows := where(t.rows, func(r row) bool { return r.number != nil })
	if !slices.IsSortedFunc(rows, func(a, b row) int { return b.number.Compare(a.number) }) {
		for i := 1; i < len(rows); i++ {
			if rows[i].number.LessThan(rows[i-1].number) {
				return append(findings, t.about(rows[i:i+1], ruleUnsorted, "it follows %s: sort the list by version", rows[i-1].Version))
			}
		}
	}
	return findings
}
