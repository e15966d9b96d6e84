// Package nightly makes and reads the names of nightlies, such as 0.1.86-148-g0bb9d28005.nightly-2026-10-02-174500,
// and knows which names the OpenShift release controller can work with.
package nightly

import (
	"fmt"
	"regexp"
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

// New names the nightly of a version, less any leading "v". It refuses a name that the controller would not adopt.
func New(version string, at time.Time) (Name, error) {
	name := Name{Version: strings.TrimPrefix(version, "v"), Time: at.UTC().Truncate(time.Second)}
	if !strings.Contains(name.Version, "-") {
		name.Version += "-0"
	}
	var flaw string
	if _, err := semver.StrictNewVersion(name.Version); err != nil {
		flaw = "it is not strict semver, such as 1.2.3 or 1.2.3-rc1"
	} else if !objectName.MatchString(name.String()) {
		flaw = "only lower-case letters, digits, and single dots or dashes between them are allowed"
	} else if length := len(name.String()); length > maxLength {
		flaw = fmt.Sprintf("it has %d characters, and the limit is %d", length, maxLength)
	}
	if flaw != "" {
		return Name{}, fmt.Errorf("the version %q gives the name %s, which the release controller would not adopt: %s", version, name, flaw)
	}
	return name, nil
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

// VerdictRisk says why the controller might never match a job's result to this nightly, or returns "". It finds the
// job's key by parsing the ProwJob's name, TAG-KEY, and only a name so long that it was cut is matched by hash instead.
// verifyKeys are the keys of the stream's jobs, or nil if they are not known.
func (n Name) VerdictRisk(verifyKeys []string) string {
	var exposed []string
	for _, key := range verifyKeys {
		if len(n.String()+"-"+key) <= maxLength {
			exposed = append(exposed, key)
		}
	}
	jobs := "a job with a short key"
	if exposed != nil {
		jobs = "the job " + exposed[0]
	}
	switch _, prerelease, _ := strings.Cut(n.Version, "-"); {
	case strings.Contains(prerelease, "."):
		return fmt.Sprintf("its pre-release part %q has a dot, so the release controller cannot match the result of %s to it", prerelease, jobs)
	case exposed != nil && strings.Trim(prerelease, "0123456789-") != "":
		return fmt.Sprintf("its pre-release part %q has letters, so an older release controller cannot match the result of %s to it", prerelease, jobs)
	}
	return ""
}
