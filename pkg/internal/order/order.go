// Package order has the one rule for whether a nightly is older than another, which publishing, promotion and rollout
// all follow.
//
// Commits decide where they can: a build of an ancestor is the older one, whenever it was made. Otherwise the times
// that the server gave decide. The time in a name comes from some pod's clock, or from a person, so it counts only
// where the server gave none, and never if it lies ahead.
package order

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// Clocks that work differ by less than clockSkew.
const clockSkew = 10 * time.Minute

// Build is what is known of a nightly's age. Any part may be missing.
type Build struct {
	Tag                string
	Repository, Commit string
	// Arrived and Adopted are the server's times.
	Arrived, Adopted time.Time
	// Named is the time in the tag's name, unless that cannot be true.
	Named time.Time
}

// Of describes a tag by its annotations, and by when the stream was first seen to hold its image.
func Of(tag string, annotations map[string]string, arrived time.Time) Build {
	origin := nightly.OriginOf(annotations)
	adopted, _ := time.Parse(time.RFC3339, annotations[releasecontroller.AdoptedKey])
	build := ByName(tag, cmp.Or(arrived, adopted, time.Now()))
	build.Repository = origin.Repository
	build.Commit = origin.Revision
	build.Arrived = arrived
	build.Adopted = adopted
	return build
}

// ByName describes a tag of which nothing is known but its name, and that it existed at the time seen.
func ByName(tag string, seen time.Time) Build {
	name, isNightly := nightly.Parse(tag)
	if !isNightly || name.Time.After(seen.Add(clockSkew)) {
		return Build{Tag: tag}
	}
	return Build{Tag: tag, Named: name.Time}
}

// time returns the most trusted time that the build has.
func (b Build) time() time.Time { return cmp.Or(b.Arrived, b.Adopted, b.Named) }

// ByTime returns a negative number if a came before b, and a positive one if it came after. A build with no time at
// all comes first.
func ByTime(a, b Build) int {
	// The server's times are in whole seconds, so they can tie.
	byAdoption := 0
	if !a.Adopted.IsZero() && !b.Adopted.IsZero() {
		byAdoption = a.Adopted.Compare(b.Adopted)
	}
	return cmp.Or(
		a.time().Compare(b.time()),
		byAdoption,
		a.Named.Compare(b.Named),
		strings.Compare(a.Tag, b.Tag),
	)
}

// Reaches is gitsource.Client.Reaches, or a function that knows its answers.
type Reaches func(ctx context.Context, repository, commit string, tips ...string) (bool, error)

// Older reports whether a is older than b. If a has no time, it is taken to be on its way, and so to come after b. An
// error says that git could not be asked, so that the answer is by time alone.
func Older(ctx context.Context, reaches Reaches, a, b Build) (bool, error) {
	earlier := !a.time().IsZero() && ByTime(a, b) < 0
	if a.Commit == "" || b.Commit == "" || a.Commit == b.Commit || a.Repository != b.Repository {
		return earlier, nil
	}
	first, second := b, a
	if earlier {
		first, second = a, b
	}
	// If the build that came first already has the other's commit, the times gave the wrong answer.
	isReversed, err := reaches(ctx, first.Repository, second.Commit, first.Commit)
	return earlier != isReversed, err
}

// Git is gitsource.Client.
type Git interface {
	Reaches(ctx context.Context, repository, commit string, tips ...string) (bool, error)
	Descendants(ctx context.Context, repository, commit string, candidates ...string) ([]string, error)
}

// FindNewer returns the tag of one of the others that a is older than, or "". The one that came last may be of an old
// commit itself, so the commits of the rest count too. An error is as for Older.
func FindNewer(ctx context.Context, git Git, a Build, others []Build) (tag string, _ error) {
	if len(others) == 0 {
		return "", nil
	}
	last := slices.MaxFunc(others, ByTime)
	older, lastErr := Older(ctx, git.Reaches, a, last)
	if older {
		return last.Tag, lastErr
	}
	tags := map[string]string{}
	for _, other := range others {
		if other.Commit != last.Commit && GitCanCompare(a, other) {
			tags[other.Commit] = other.Tag
		}
	}
	if len(tags) == 0 {
		return "", lastErr
	}
	newer, err := git.Descendants(ctx, a.Repository, a.Commit, slices.Sorted(maps.Keys(tags))...)
	if len(newer) > 0 {
		return tags[newer[0]], nil
	}
	return "", cmp.Or(err, lastErr)
}

// GitCanCompare reports whether two builds are of different commits of one repository.
func GitCanCompare(a, b Build) bool {
	return a.Repository == b.Repository && a.Commit != b.Commit && words.IsCommitID(a.Commit) && words.IsCommitID(b.Commit)
}
