package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/stream"
)

func (d *diagnosis) checkAcceptance(ctx context.Context) Link {
	if d.stream == nil {
		return unknownWithout("imagestream")
	}
	later := d.nightlies()
	since, lastAccepted := "no nightly has been Accepted", time.Time{}
	if i := slices.IndexFunc(later, func(n stream.Nightly) bool { return n.State == stream.Accepted }); i >= 0 {
		since, lastAccepted = "the last Accepted nightly is "+later[i].Tag, later[i].Time
		later = later[:i]
	}
	if slices.ContainsFunc(later, func(n stream.Nightly) bool { return n.State == stream.Unknown }) {
		return unknownWithout("verdicts")
	}
	if len(later) == 0 {
		return ok("%s, and none has come since", since)
	}
	oldest := later[len(later)-1]
	arrived := d.firstArrival(lastAccepted, cmp.Or(oldest.Arrived, oldest.Time))
	rejected := filter(later, func(n *stream.Nightly) bool { return n.State == stream.Rejected })
	if d.since(arrived) <= d.StaleAfter {
		if len(rejected) > 0 && !d.sawReleases {
			return unknownWithout("Releases, which remember the rejected tags that are gone")
		}
		return ok("%s, and the next arrived %s", since, d.ago(arrived))
	}
	if len(rejected) == 0 {
		return broken("%s, and the next arrived %s; none has had a verdict since", since, d.ago(arrived)).
			withRemedy("see the links cadence and verification")
	}
	jobs, page := d.failingJobs(ctx, rejected)
	return broken("%s, and the next arrived %s; blocking jobs that failed: %s", since, d.ago(arrived), jobs).
		withRemedy("see %s, then revert or fix the change, or fix the job%s",
			d.stream.Command("status", rejected[0].Tag), d.retestAdvice("; after a flake or a fix to the job", &later[0])).
		withURL(page)
}

// retestAdvice returns when, and then the command that gives a nightly's image a new tag. It returns "" for a nightly
// that does not name its Snapshot.
func (d *diagnosis) retestAdvice(when string, n *stream.Nightly) string {
	snapshot := nightly.OriginOf(n.Annotations).Snapshot
	if snapshot == "" {
		return ""
	}
	return when + ": " + d.releaseCommand(snapshot, "--again")
}

// firstArrival returns when the first nightly after lastAccepted came. The controller keeps only five rejected tags, so
// that one may be gone from the stream, and only its Release remembers it.
func (d *diagnosis) firstArrival(lastAccepted, firstInStream time.Time) time.Time {
	first := firstInStream
	if d.stream.Imagestream == nil {
		return first
	}
	for _, release := range filter(d.releases, (*konflux.Release).Succeeded) {
		for _, tag := range publish.OutcomeOf(&release).Tags {
			name, _ := nightly.Parse(tag.Name)
			ofComponent := d.Source.Component == "" || d.Source.Component == tag.Component
			gone := tag.Imagestream == d.Source.Imagestream.String() && d.stream.Imagestream.Find(tag.Name) == nil
			if ofComponent && gone && name.Time.After(lastAccepted) && name.Time.Before(first) {
				first = name.Time
			}
		}
	}
	return first
}

// failingJobs names the blocking jobs that failed the last rejected nightlies, the most often first, and returns the
// page of that one's latest failure.
func (d *diagnosis) failingJobs(ctx context.Context, rejected []stream.Nightly) (names, page string) {
	const most = 10
	rejected = rejected[:min(len(rejected), most)]
	failures, pages := map[string]int{}, map[string]string{}
	for _, n := range slices.Backward(rejected) {
		_ = d.Source.Jobs(ctx, d.stream, &n) // They only add to the message.
		for _, job := range n.FailedJobs() {
			failures[job.Key]++
			pages[job.Key] = job.Page()
		}
	}
	keys := slices.Sorted(maps.Keys(failures))
	slices.SortStableFunc(keys, func(a, b string) int { return failures[b] - failures[a] })
	var counted []string
	for _, key := range keys {
		counted = append(counted, fmt.Sprintf("%s (%d of the last %d)", key, failures[key], len(rejected)))
	}
	return cmp.Or(words.List(counted), "none that is known"), pages[cmp.Or(keys...)]
}
