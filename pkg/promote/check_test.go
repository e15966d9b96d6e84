package promote_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// wantPassedOver runs the job, which must write nothing and still succeed: a CronJob would fail until the next nightly.
func (f *fixture) wantPassedOver(n added, promoted string) {
	f.t.Helper()
	log, logged := tasktest.Log()
	f.job.Log = log
	releases, is := f.releases(), f.Streams.Get(sandbox.SampleStream)
	tasktest.Equal(f.t, f.run(), promote.Outcome{Tag: n.tag})
	tasktest.Equal(f.t, f.releases(), releases)
	tasktest.Equal(f.t, f.Streams.Get(sandbox.SampleStream).Spec, is.Spec)
	tasktest.Contains(f.t, logged.String(), n.tag+" is not promoted, as it is older than "+promoted)
}

func TestWhatCountsAsAnEarlierPromotion(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		record func(f *fixture, newer added)
		counts bool
	}{
		"a mark on the tag":  {func(f *fixture, n added) { f.annotate(n, mark, "expired") }, true},
		"another key's mark": {func(f *fixture, n added) { f.annotate(n, mark+"-2", "expired") }, false},
		"a running Release":  {func(f *fixture, n added) { f.addRelease("by-hand", n.snapshot, running) }, true},
		"a failed Release":   {func(f *fixture, n added) { f.addRelease("by-hand", n.snapshot, failed) }, false},
		"a failed promotion": {
			func(f *fixture, n added) { f.addPromotion(sandbox.SampleStream, n.tag, n.snapshot, failed) }, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.annotate(f.add(build{hoursAgo: 3}), mark, "long-ago")
			n := f.add(build{hoursAgo: 2})
			newer := f.add(build{hoursAgo: 1, rejected: true})
			test.record(f, newer)
			if test.counts {
				f.wantPassedOver(n, newer.tag)
			} else {
				f.wantPromoted(n)
			}
		})
	}
}

func TestWhichIsOlder(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		promoted, next build
		goesBack       bool
	}{
		"a newer commit":               {build{hoursAgo: 2}, build{commit: 1}, false},
		"the same commit, built again": {build{hoursAgo: 2}, build{}, false},
		"an older commit, built later": {build{hoursAgo: 2, commit: 1}, build{}, true},
		"a newer commit, built before": {build{rejected: true}, build{hoursAgo: 2, commit: 1}, false},
		"after a name that lies ahead": {build{hoursAgo: 2, daysAhead: 30}, build{}, false},
		"a name that lies ahead":       {build{rejected: true}, build{hoursAgo: 2, daysAhead: 30}, true},
		"a name that lies behind":      {build{hoursAgo: 2}, build{daysAhead: -30}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			promoted, next := f.add(test.promoted), f.add(test.next)
			f.annotate(promoted, mark, "earlier")
			f.addPromotion(sandbox.SampleStream, promoted.tag, promoted.snapshot, succeeded)
			if test.goesBack {
				f.wantPassedOver(next, promoted.tag)
			} else {
				f.wantPromoted(next)
			}
		})
	}
}

func TestAPromotionWhoseTagWasPruned(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		source   kube.Ref
		named    time.Duration
		goesBack bool
	}{
		"newer":                  {sandbox.SampleStream, -time.Hour, true},
		"older":                  {sandbox.SampleStream, -3 * time.Hour, false},
		"a name that lies ahead": {sandbox.SampleStream, 30 * 24 * time.Hour, false},
		"of another stream":      {kube.Ref{Namespace: "hypershift", Name: "other"}, -time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			n := f.add(build{hoursAgo: 2})
			pruned := nameAt(time.Now().Add(test.named))
			f.addPromotion(test.source, pruned, "gone", succeeded)
			if test.goesBack {
				f.wantPassedOver(n, pruned)
			} else {
				f.wantPromoted(n)
			}
		})
	}
}

func TestOtherReleasesDoNotHideANewerCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	promoted := f.add(build{hoursAgo: 2, commit: 1})
	f.annotate(promoted, mark, "earlier")
	n := f.add(build{})

	// This one is later than the promoted nightly, but its commit is not known.
	f.addPromotion(sandbox.SampleStream, nameAt(time.Now().Add(-time.Hour)), "gone", succeeded)
	f.wantPassedOver(n, promoted.tag)

	// This one has the name of the next nightly, but is of another Snapshot.
	f.addPromotion(kube.Ref{Namespace: "hypershift", Name: "other"}, n.tag, "other", succeeded)
	f.wantPassedOver(n, promoted.tag)
}

func TestWhenGitCannotTellWhichIsOlder(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	promoted := f.add(build{hoursAgo: 2})
	f.annotate(promoted, mark, "earlier")
	f.annotate(promoted, "nightshift.hypershift.openshift.io/revision", strings.Repeat("1", 40))
	n := f.add(build{})

	f.refuse(http.MethodGet, "/info/refs")
	_ = f.wantRefused("whether commit " + repository.Commits[0][:10] + " was merged")
	var asked atomic.Int32
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/info/refs") && asked.Add(1) > 1 {
			next = http.NotFoundHandler()
		}
		next.ServeHTTP(w, r)
	})
	_ = f.wantRefused("finding out whether " + n.tag + " is older than " + promoted.tag)

	// A commit that was force-pushed away must not stop promotion for ever.
	f.Intercept(nil)
	log, logged := tasktest.Log()
	f.job.Log = log
	f.wantPromoted(n)
	tasktest.Contains(t, logged.String(), "the commit of "+promoted.tag+" is gone")
}
