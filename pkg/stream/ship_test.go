package stream_test

import (
	"slices"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

// giveImageOf makes tag a second tag of another's image.
func (f fixture) giveImageOf(other, tag string) {
	is := f.Streams.Get(sandbox.SampleStream)
	at := func(name string) int {
		return slices.IndexFunc(is.Spec.Tags, func(t imagev1.TagReference) bool { return t.Name == name })
	}
	is.Spec.Tags[at(tag)].From = is.Spec.Tags[at(other)].From
	is.Status.Tags[at(tag)].Items[0].Image = is.Status.Tags[at(other)].Items[0].Image
	f.Streams.Put(is)
}

func TestAWithdrawalBarsTheImageUnderEveryTag(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	good := f.addAdopted("operator", 4*time.Hour, sandbox.JobsPassed)
	flaked := f.addAdopted("operator", 3*time.Hour, sandbox.JobsFailed)
	withdrawn := f.addAdopted("operator", 2*time.Hour, sandbox.JobsPassed)
	again := f.addAdopted("operator", time.Hour, sandbox.JobsPassed)
	f.giveImageOf(good, flaked)
	f.giveImageOf(withdrawn, again)
	f.Controller.Override(withdrawn, "Rejected", "it eats node pools")

	f.eachWay(append(allWays, withoutPayloads), func(t *testing.T, _ stream.Source, found *stream.Stream) {
		wantLatest(t, found, good) // A job that failed under one tag bars nothing.
		expect.Is(t, errorOf(found.Accepted(again)), stream.ErrWithdrawn, "was withdrawn as "+withdrawn)
		expect.Is(t, found.CheckNotWithdrawn(tasktest.Must(found.Find(again)).Digest()), stream.ErrWithdrawn)
	})
	expect.Is(t, errorOf(f.read(f.source(cluster)).Accepted(withdrawn)), stream.ErrWithdrawn, "it eats node pools")

	f.Controller.Override(withdrawn, "Accepted", "it was innocent")
	wantLatest(t, f.read(f.source(cluster)), again)
}

func TestOnlyMergedCommitsShip(t *testing.T) {
	t.Parallel()
	const merged, pullRequest, belowATag, tip = 1, 2, 3, 5
	history := tasktest.Must(sandbox.NewRepository(t.TempDir(), []sandbox.Commit{
		{}, {}, {}, {Parents: []int{0}}, {Tags: []string{"v1.0.1"}}, {Parents: []int{merged}},
	}...))
	fork := tasktest.Must(sandbox.NewRepository(t.TempDir(), make([]sandbox.Commit, pullRequest+1)...))
	tasktest.Equal(t, fork.Tip(), history.Commits[pullRequest])

	for name, options := range map[string]sandbox.GitOptions{"v2": {}, "v0": {Version0: true, NoFilters: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			home, age := f.Git.Serve("home", history.Dir, options), 24*time.Hour
			add := func(origin nightly.Origin) string {
				age -= time.Hour
				tag := f.addAdopted("operator", age, sandbox.JobsPassed)
				for key, value := range origin.Annotations() {
					f.annotate(tag, key, value)
				}
				return tag
			}
			ofCommit := func(commit int) string {
				return add(nightly.Origin{Repository: home, Revision: history.Commits[commit]})
			}
			ships := func(tag, branch string) (*stream.Nightly, error) {
				return f.read(f.source(cluster)).Shippable(t.Context(), tag, stream.MergeCheck{Branch: branch})
			}
			expect.Is(t, errorOf(ships(stream.Latest, "")), stream.ErrNoneAccepted)
			add(nightly.Origin{Repository: home, Revision: history.Commits[pullRequest], Manual: true})
			expect.Is(t, errorOf(ships(stream.Latest, "")), stream.ErrNotMerged)
			ofCommit(pullRequest)
			expect.Is(t, errorOf(ships(stream.Latest, "")), stream.ErrNotMerged, "the default branch")

			var newestMerged string
			for _, commit := range []int{tip, belowATag, merged} {
				newestMerged = ofCommit(commit)
				tasktest.Must(ships(newestMerged, ""))
			}
			unmerged := add(nightly.Origin{Repository: home, Revision: history.Commits[pullRequest], Manual: true})
			forkURL := f.Git.Serve("fork", fork.Dir, options)
			ofAFork := add(nightly.Origin{Repository: forkURL, Revision: fork.Tip(), Manual: true})
			for _, tag := range []string{unmerged, ofAFork, add(nightly.Origin{})} {
				expect.Is(t, errorOf(ships(tag, "")), stream.ErrNotMerged)
			}
			tasktest.Equal(t, tasktest.Must(ships(stream.Latest, "")).Tag, newestMerged)

			tasktest.Must(ships(unmerged, "side-2"))
			expect.Reason(t, errorOf(ships(unmerged, "mistyped")), reason.NotFound, "mistyped")

			pushedElsewhere := ofCommit(pullRequest)
			expect.Is(t, errorOf(ships(stream.Latest, "")), stream.ErrNotMerged, pushedElsewhere)
			tasktest.Must(ships(newestMerged, ""))
			tasktest.Equal(t, tasktest.Must(ships(stream.Latest, "side-2")).Tag, pushedElsewhere)
		})
	}
}

func TestEachRefusalHasItsSentinel(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	skipped := nameAt(ago(5 * time.Hour))
	f.addTag(skipped, "operator", ago(5*time.Hour))
	f.annotate(skipped, prefix+"skipped", "a later one")
	for tag, want := range map[string]error{
		skipped: stream.ErrSkipped,
		f.addAdopted("operator", 3*time.Hour, sandbox.JobsFailed):  stream.ErrRejected,
		f.addAdopted("operator", 2*time.Hour, sandbox.JobsRunning): stream.ErrNoVerdict,
		f.addAdopted("cli", time.Hour, sandbox.JobsPassed):         stream.ErrOtherComponent,
	} {
		expect.Is(t, errorOf(f.read(f.source(cluster)).Of("operator").Accepted(tag)), want)
	}
}
