package cpo

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// A table is one platform's section, with the line of everything in it.
type table struct {
	platform string
	// rows are in the file's order.
	rows []row
	// effective are the rows that a cluster can select, sorted by version.
	effective []row
	images    map[string]string
	testing   Testing
	lines     map[string]int
}

type row struct {
	Entry
	line int
	// number is nil if no release can have the version.
	number *semver.Version
}

// The suffixes of release tags, which are not part of the version.
var architectureSuffix = regexp.MustCompile(`-(x86_64|amd64|arm64|ppc64le|s390x|multi)$`)

func parseVersion(text string) *semver.Version {
	number, err := semver.StrictNewVersion(text)
	if err != nil || architectureSuffix.MatchString(text) || strings.HasSuffix(text, "-aarch64") {
		return nil
	}
	return number
}

func newTables(overrides *Overrides, l *layout) (tables []table) {
	for _, name := range platformNames {
		section := overrides.Platform(name)
		t := table{platform: name, images: section.images(), testing: *cmp.Or(section.Testing, &Testing{}), lines: l.lines}
		last := map[string]row{}
		for i, entry := range section.Overrides {
			r := row{Entry: entry, number: parseVersion(entry.Version)}
			if i < len(l.entryLines[name]) {
				r.line = l.entryLines[name][i]
			}
			t.rows, last[entry.Version] = append(t.rows, r), r
		}
		for _, r := range last {
			if r.number != nil && r.Image != "" {
				t.effective = append(t.effective, r)
			}
		}
		slices.SortFunc(t.effective, func(a, b row) int { return cmp.Or(a.number.Compare(b.number), a.line-b.line) })
		tables = append(tables, t)
	}
	return tables
}

// line is where a key of the section is, or failing that the nearest key above it.
func (t table) line(key string) int {
	for path := "platforms." + t.platform + "." + key; ; path = path[:strings.LastIndex(path, ".")] {
		if line := t.lines[path]; line != 0 || !strings.Contains(path, ".") {
			return line
		}
	}
}

// byImage groups rows, keeping their order.
func byImage(rows []row) (groups [][]row) {
	index := map[string]int{}
	for _, r := range rows {
		if _, known := index[r.Image]; !known {
			index[r.Image], groups = len(groups), append(groups, nil)
		}
		groups[index[r.Image]] = append(groups[index[r.Image]], r)
	}
	return groups
}

func where(rows []row, keep func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !keep(r) })
}

// about makes a finding on rows that share an image.
func (t table) about(rows []row, rule, format string, args ...any) Finding {
	finding := Finding{Rule: rule, Platform: t.platform, Line: rows[0].line, Image: rows[0].Image}
	for _, r := range rows {
		finding.Versions = append(finding.Versions, r.Version)
	}
	finding.Message = fmt.Sprintf("%s %s: %s", t.platform, ranges(rows), fmt.Sprintf(format, args...))
	return finding
}

// ranges writes runs of versions short, as "4.17.20-43, 4.18.1".
func ranges(rows []row) string {
	var runs []string
	for start, end := 0, 0; start < len(rows); start = end + 1 {
		for end = start; end+1 < len(rows) && patchesBetween(rows[end], rows[end+1]) == 1; {
			end++
		}
		switch first := rows[start]; {
		case first.number == nil:
			runs = append(runs, strconv.Quote(first.Version))
		case end == start:
			runs = append(runs, first.Version)
		default:
			runs = append(runs, fmt.Sprintf("%s-%d", first.Version, rows[end].number.Patch()))
		}
	}
	return words.List(runs)
}

// patchesBetween is how far b lies above a, if both are final releases of one minor; otherwise 0.
func patchesBetween(a, b row) uint64 {
	if a.number == nil || b.number == nil || a.number.Prerelease()+b.number.Prerelease() != "" ||
		a.minor() != b.minor() || b.number.Patch() < a.number.Patch() {
		return 0
	}
	return b.number.Patch() - a.number.Patch()
}

func (r row) minor() string {
	return strconv.FormatUint(r.number.Major(), 10) + "." + strconv.FormatUint(r.number.Minor(), 10)
}
