package cpo

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// The suffixes of release tags, which are not part of the version.
var architectureSuffix = regexp.MustCompile(`-(x86_64|amd64|arm64|ppc64le|s390x|multi)$`)

// parseVersion returns nil for a version that no release can have.
func parseVersion(text string) *semver.Version {
	number, err := semver.StrictNewVersion(text)
	if err != nil || architectureSuffix.MatchString(text) || strings.HasSuffix(text, "-aarch64") {
		return nil
	}
	return number
}

// minor returns the start of the row's version, such as "4.20".
func (r row) minor() string {
	return strconv.FormatUint(r.number.Major(), 10) + "." + strconv.FormatUint(r.number.Minor(), 10)
}

func (r row) isFinalRelease() bool { return r.number != nil && r.number.Prerelease() == "" }

// patchesBetween returns how far b lies above a, if both are final releases of one minor; otherwise 0.
func patchesBetween(a, b row) uint64 {
	if !a.isFinalRelease() || !b.isFinalRelease() || a.minor() != b.minor() || b.number.Patch() < a.number.Patch() {
		return 0
	}
	return b.number.Patch() - a.number.Patch()
}

// ranges writes runs of versions short, as "4.17.20-43, 4.18.1".
func ranges(rows []row) string {
	var runs []string
	for len(rows) > 0 {
		length := 1
		for length < len(rows) && patchesBetween(rows[length-1], rows[length]) == 1 {
			length++
		}
		first, last := rows[0], rows[length-1]
		switch {
		case first.number == nil:
			runs = append(runs, strconv.Quote(first.Version))
		case length == 1:
			runs = append(runs, first.Version)
		default:
			runs = append(runs, fmt.Sprintf("%s-%d", first.Version, last.number.Patch()))
		}
		rows = rows[length:]
	}
	return words.List(runs)
}
