package doctor

import (
	"fmt"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/stream"
)

func (d *diagnosis) checkTags() Link {
	const findTheTags = "see its status.artifacts for where its tags went, " +
		"and that the admission's pipelineRef is the nightly Pipeline"
	if d.stream == nil || d.stream.Imagestream == nil {
		return unknownWithout("imagestream")
	}
	for _, n := range d.stream.In(stream.Candidate) {
		if _, err := semver.StrictNewVersion(n.Tag); err != nil && n.Tag != "next" {
			return broken("the tag %s is not semver: it is never adopted, and the candidates before it are skipped", n.Tag).
				withRemedy("%s", d.ocAtCI("tag -d "+words.ForShell(d.Source.Imagestream.String()+":"+n.Tag)))
		}
	}
	if len(d.stream.Nightlies) == 0 {
		if d.expectTag() {
			return broken("Release %s succeeded, but the stream has no tag", d.release.Name).withRemedy(findTheTags)
		}
		return waiting("the stream has no tag")
	}

	newest := d.stream.Nightlies[0]
	if importing := d.stream.In(stream.Importing); len(importing) > 0 {
		return d.judgeImport(importing[len(importing)-1]) // Imports are made in order, so the oldest is the one that hangs.
	}
	if newest.State == stream.ImportFailed {
		return broken("%s: %s", newest.Tag, newest.Detail).
			withRemedy("check that the CI cluster can pull %s%s", newest.Image, d.retestAdvice(", then", &newest))
	}
	if d.expectTag() && d.tagOf(d.release) == nil && newest.Time.Before(d.release.CreationTimestamp.Time) {
		return broken("Release %s succeeded, but no tag has come since it was made", d.release.Name).withRemedy(findTheTags)
	}
	return ok("the newest is %s, made %s", newest.Tag, d.ago(newest.Time))
}

// expectTag reports whether the Release should have put a tag in the stream. It can succeed without one, if it skips
// every component that goes there.
func (d *diagnosis) expectTag() bool {
	if d.release == nil || !d.release.Succeeded() {
		return false
	}
	outcome, ours := publish.OutcomeOf(d.release), d.Source.Imagestream.String()
	skipped := slices.ContainsFunc(outcome.Skipped, func(skip publish.Skip) bool { return skip.Imagestream == ours })
	tagged := slices.ContainsFunc(outcome.Tags, func(tag publish.Tag) bool { return tag.Imagestream == ours })
	// A Release from before this stream's component was added has tags only in the other streams.
	isOlder := slices.ContainsFunc(d.followed, func(other *diagnosis) bool {
		return len(d.components) > 0 && other != d && slices.ContainsFunc(outcome.Tags, func(tag publish.Tag) bool {
			return tag.Imagestream == other.Source.Imagestream.String()
		})
	})
	return tagged || (!skipped && !isOlder)
}

func (d *diagnosis) judgeImport(n *stream.Nightly) Link {
	switch {
	case d.stream.Imagestream.Full():
		return broken("%s is not imported, as the stream is full", n.Tag).withRemedy("%s", d.stream.Command("prune", ""))
	case d.since(n.Time) > gracePeriod:
		return broken("%s is still being imported", n.Tag).
			withRemedy("check that the CI cluster can pull %s. If the import has hung, it holds up all later ones: %s",
				n.Image, d.stream.Command("prune", n.Tag))
	}
	return waiting("%s is being imported", n.Tag)
}

func (d *diagnosis) checkCadence() Link {
	if d.stream == nil || d.stream.Imagestream == nil {
		return unknownWithout("imagestream")
	}
	next := d.stream.NextAdoption(d.now)
	candidates := d.stream.In(stream.Candidate)
	skipped := 0
	for _, n := range d.stream.In(stream.Skipped) {
		if d.since(n.Time) <= 24*time.Hour {
			skipped++
		}
	}
	traffic := fmt.Sprintf("%s waiting, %d skipped in the last day", words.Count(len(candidates), "candidate"), skipped)
	switch {
	case next.Hold == stream.Unwatched:
		return unknownWithout("stream's config")
	case len(candidates) == 0 && skipped == 0:
		return ok("the stream is quiet: no tag is waiting, and none was skipped in the last day")
	case len(candidates) == 0:
		return ok("builds come faster than they are verified: %s", traffic)
	case next.Hold == stream.HoldUnknown:
		return consequence("%s; the next adoption is %s", traffic, next.Message)
	case next.Hold != stream.NotHeld:
		return waiting("%s; the next adoption is %s", traffic, next.Message)
	}
	oldest := candidates[len(candidates)-1]
	// The candidate may have waited for a verdict that has only just come.
	justJudged := slices.ContainsFunc(d.stream.Nightlies, func(n stream.Nightly) bool {
		return d.since(n.Judged) <= gracePeriod
	})
	if d.since(oldest.Arrived) > gracePeriod && d.since(next.NotBefore) > gracePeriod && !justJudged {
		return broken("nothing holds the release controller back, yet it has not adopted %s", next.Candidate).
			withRemedy("unless a verdict came just now, see the controller's events: %s",
				d.ocAtCI("get events -n "+d.stream.Imagestream.Namespace))
	}
	return waiting("%s is about to be adopted", next.Candidate)
}
