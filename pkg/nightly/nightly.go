// Package nightly makes and reads the names of nightlies, such as 0.1.86-148-g0bb9d28005.nightly-2026-10-02-174500,
// and knows which names the OpenShift release controller can work with. It also says where a nightly came from, by
// its tag or by its image.
package nightly

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
)

const (
	separator = ".nightly-"
	layout    = "2006-01-02-150405"
	// A tag's name becomes a label's value, and the start of each ProwJob's name.
	maxLength = 63
)

// Name is a nightly's name.
type Name struct {
	// Version is semver with a pre-release part.
	Version string
	Time    time.Time
}

// A tag's name also becomes a ReleasePayload's.
var objectName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)

// New returns the name of a version's nightly at a time. It drops a leading "v", and adds "-0" to a version with no
// pre-release part. It refuses a name that the controller would not adopt.
func New(version string, at time.Time) (Name, error) {
	name := Name{Version: strings.TrimPrefix(version, "v"), Time: at.UTC().Truncate(time.Second)}
	if !strings.Contains(name.Version, "-") {
		name.Version += "-0"
	}
	if flaw := name.flaw(); flaw != "" {
		return Name{}, fmt.Errorf("the version %q gives the name %s, which the release controller would not adopt: %s",
			version, name, flaw)
	}
	return name, nil
}

// flaw says why the controller would not adopt a tag of this name, or returns "".
func (n Name) flaw() string {
	_, notSemver := semver.StrictNewVersion(n.Version)
	tag := n.String()
	switch {
	case notSemver != nil:
		return "it is not strict semver, such as 1.2.3 or 1.2.3-rc1"
	case !objectName.MatchString(tag):
		return "only lower-case letters, digits, and single dots or dashes between them are allowed"
	case len(tag) > maxLength:
		return fmt.Sprintf("it has %d characters, and the limit is %d", len(tag), maxLength)
	}
	return ""
}

// Parse reads a tag's name, and reports whether it is a nightly's.
func Parse(tag string) (Name, bool) {
	i := strings.LastIndex(tag, separator)
	if i < 0 {
		return Name{}, false
	}
	at, err := time.Parse(layout, tag[i+len(separator):])
	name := Name{Version: tag[:i], Time: at}
	return name, err == nil && name.String() == tag // time.Parse would let a fraction of a second pass
}

func (n Name) String() string { return n.Version + separator + n.Timestamp() }

// Timestamp is the end of the name: the time in UTC, as 2026-10-02-174500.
func (n Name) Timestamp() string { return n.Time.UTC().Format(layout) }

// Prerelease is what follows the first dash of the version, such as 148-g0bb9d28005.
func (n Name) Prerelease() string {
	_, prerelease, _ := strings.Cut(n.Version, "-")
	return prerelease
}

// VerdictRisk says why the controller would never match the result of one of these jobs to this nightly, or returns
// "". verifyKeys are the jobs' keys in the stream's config.
//
// The controller finds a job's key by parsing the ProwJob's name, TAG-KEY, and expects only digits and dashes in the
// pre-release part. A name that was too long, and so was cut, is safe: it is matched by its hash instead.
func (n Name) VerdictRisk(verifyKeys []string) string {
	short := slices.IndexFunc(verifyKeys, func(key string) bool { return len(key) < n.ShortestKey() })
	if short < 0 {
		return ""
	}
	return fmt.Sprintf("its pre-release part %q has letters or a dot, so the release controller finds a job's result "+
		"only if the job's key has %d characters or more, and %s has fewer",
		n.Prerelease(), n.ShortestKey(), verifyKeys[short])
}

// ShortestKey is the length that a job's key needs for the controller to match its result to this nightly.
func (n Name) ShortestKey() int {
	if strings.Trim(n.Prerelease(), "0123456789-") == "" {
		return 0
	}
	return maxLength + 1 - len(n.String()+"-")
}
