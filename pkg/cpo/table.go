package cpo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// topLevel stands for the platform of the old format, which has none.
const topLevel = ""

// A table is one platform's section, with the line of everything in it.
type table struct {
	platform string
	// rows are in the file's order.
	rows []row
	// loaded are the rows that the operator keeps: the last for each version, if it has an image.
	loaded []row
	// effective are those of them that a cluster can select, since a release can have their version. They are sorted
	// by version.
	effective []row
	// images are by version.
	images  map[string]string
	testing Testing
	lines   map[string]int
}

// A row is one entry.
type row struct {
	Entry
	line int
	// number is nil if no release can have the version.
	number *semver.Version
}

func newTables(overrides *Overrides, l *layout) (tables []table) {
	for _, platform := range platformNames {
		tables = append(tables, newTable(platform, overrides.Platform(platform), l))
	}
	return tables
}

func newTable(platform string, section Platform, l *layout) table {
	t := table{platform: platform, images: section.images(), testing: section.testing(), lines: l.lines}
	entryLines := l.entryLines[platform]
	lastIndex := map[string]int{} // by version
	for i, entry := range section.Overrides {
		r := row{Entry: entry, number: parseVersion(entry.Version)}
		if i < len(entryLines) {
			r.line = entryLines[i]
		}
		t.rows = append(t.rows, r)
		lastIndex[entry.Version] = i
	}
	var unselectable []row
	for i, r := range t.rows {
		if lastIndex[r.Version] != i || r.Image == "" {
			continue
		}
		if r.number == nil {
			unselectable = append(unselectable, r)
		} else {
			t.effective = append(t.effective, r)
		}
	}
	slices.SortStableFunc(t.effective, func(a, b row) int { return a.number.Compare(b.number) })
	t.loaded = slices.Concat(t.effective, unselectable)
	return t
}

// line returns where a key of the section is, or failing that the nearest key above it.
func (t table) line(key string) int {
	path := "platforms." + t.platform + "." + key
	for t.lines[path] == 0 && strings.Contains(path, ".") {
		path = path[:strings.LastIndex(path, ".")]
	}
	return t.lines[path]
}

// about makes a finding on rows that share an image.
func (t table) about(rows []row, rule, format string, args ...any) Finding {
	finding := Finding{Rule: rule, Platform: t.platform, Line: rows[0].line, Image: rows[0].Image}
	for _, r := range rows {
		finding.Versions = append(finding.Versions, r.Version)
	}
	section := cmp.Or(t.platform, "overrides")
	finding.Message = fmt.Sprintf("%s %s: %s", section, ranges(rows), fmt.Sprintf(format, args...))
	return finding
}

func byImage(rows []row) [][]row { return groupBy(rows, func(r row) string { return r.Image }) }

// byMinor takes only rows whose versions a release can have.
func byMinor(rows []row) [][]row { return groupBy(rows, row.minor) }

// groupBy groups rows, keeping their order.
func groupBy(rows []row, key func(row) string) (groups [][]row) {
	position := map[string]int{}
	for _, r := range rows {
		i, known := position[key(r)]
		if !known {
			i = len(groups)
			position[key(r)] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}

func where(rows []row, keep func(row) bool) (kept []row) {
	for _, r := range rows {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}
