package promote_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"

	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/withdraw"
)

func (f *fixture) withdraw(n added) {
	f.t.Helper()
	_, err := withdraw.Job{Source: f.job.Source, Tag: n.tag, Reason: "it is bad"}.Run(f.t.Context())
	tasktest.NoError(f.t, err)
}

// addAgain adds a later tag of an earlier nightly's Snapshot, which passes its jobs.
func (f *fixture) addAgain(earlier added, hoursAgo int) added {
	n := f.add(build{hoursAgo: hoursAgo})
	is := f.Streams.Get(sandbox.SampleStream)
	tagIn(is, n).From = tagIn(is, earlier).From
	for _, key := range []string{"release.openshift.io/konflux-snapshot", "nightshift.hypershift.openshift.io/revision"} {
		tagIn(is, n).Annotations[key] = tagIn(is, earlier).Annotations[key]
	}
	for _, status := range is.Status.Tags {
		if status.Tag == n.tag {
			status.Items[0].Image = earlier.image[len(earlier.image)-len(status.Items[0].Image):]
		}
	}
	f.Streams.Put(is)
	f.Controller.Adopt(n.tag, time.Now(), sandbox.JobsPassed)
	return added{tag: n.tag, snapshot: earlier.snapshot, image: earlier.image}
}

func TestAWithdrawnNightlyIsPassedOverAtOnce(t *testing.T) {
	t.Parallel()
	for _, byController := range []bool{false, true} {
		f := newFixture(t)
		if byController {
			f.job.Source.Controller = f.Controller.URL
		}
		good := f.add(build{hoursAgo: 2})
		f.withdraw(f.add(build{hoursAgo: 1, commit: 1}))
		f.wantPromoted(good)
	}
}

func TestAWithdrawalAfterPromotionNeitherGoesBackNorFails(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	passedOver, bad := f.add(build{hoursAgo: 3}), f.add(build{hoursAgo: 2, commit: 1})
	f.wantPromoted(bad)
	f.withdraw(bad)
	tasktest.Equal(t, f.run(), promote.Outcome{Tag: passedOver.tag})
	tasktest.Equal(t, f.releases(), 1)
	f.wantPromoted(f.add(build{hoursAgo: 1, commit: 2}))
}

func TestASnapshotThatPassesTheSecondTimeIsPromoted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.wantPromoted(f.addAgain(f.add(build{hoursAgo: 3, rejected: true}), 2))
	f.wantPromoted(f.add(build{hoursAgo: 1, commit: 1}))
}

func TestGatingAPromotedSnapshotAgainOpensNoWayBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first := f.add(build{hoursAgo: 5})
	f.wantPromoted(first)
	flaked, third := f.add(build{hoursAgo: 4, commit: 1, rejected: true}), f.add(build{hoursAgo: 3, commit: 2})
	f.wantPromoted(third)

	f.addAgain(first, 2)
	tasktest.Equal(t, f.run().Created, false)
	f.addAgain(flaked, 1)
	tasktest.Equal(t, f.run().Tag, third.tag)
	tasktest.Equal(t, f.releases(), 2)
}

func TestAnotherTagOfAWithdrawnImageIsNotPromoted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	good, bad := f.add(build{hoursAgo: 3}), f.add(build{hoursAgo: 2, commit: 1})
	f.withdraw(bad)
	f.addAgain(bad, 1)
	f.wantPromoted(good)
}

func TestAWithdrawalWhileGitIsAskedCounts(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	n := f.add(build{})
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "git" {
			f.Controller.Override(n.tag, "Rejected", "it is bad")
		}
		next.ServeHTTP(w, r)
	})
	tasktest.Equal(t, f.run().Created, false)
	tasktest.Equal(t, f.releases(), 0)
}

func TestAPullRequestIsPassedOver(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	forked := tasktest.Must(sandbox.NewRepository(t.TempDir(), []sandbox.Commit{{}, {}, {Parents: []int{0}}}...))
	f.gitURL = f.Git.Serve("forked", forked.Dir, sandbox.GitOptions{})
	merged, pullRequest := f.add(build{hoursAgo: 2}), f.add(build{hoursAgo: 1, commit: 1})
	f.wantPromoted(merged)
	tasktest.Equal(t, f.run().Created, false)

	f.job.Branch = "side-1"
	f.wantPromoted(pullRequest)
}

func TestAWithdrawalOutlastsTheControllersCleanUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	bad := f.add(build{hoursAgo: 3})
	f.Controller.Override(bad.tag, "Rejected", "by a person who may not mark the tag")
	tasktest.Equal(t, f.run(), promote.Outcome{})
	f.addAgain(bad, 1)

	// The controller deletes an old Rejected tag, unless it is marked to be kept.
	is := f.Streams.Get(sandbox.SampleStream)
	if _, kept := tagIn(is, bad).Annotations["release.openshift.io/keep"]; !kept {
		is.Spec.Tags = slices.DeleteFunc(is.Spec.Tags, func(tag imagev1.TagReference) bool { return tag.Name == bad.tag })
		f.Streams.Put(is)
	}
	tasktest.Equal(t, f.run(), promote.Outcome{})
	tasktest.Equal(t, f.releases(), 0)
}
