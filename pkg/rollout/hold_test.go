package rollout_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

var today = time.Now()

// daysAgo is negative for a day that lies ahead.
func daysAgo(days int) time.Time { return today.AddDate(0, 0, -days) }

// asNightly returns the image as a nightly whose name has that time.
func asNightly(image rollout.Image, named time.Time) rollout.Image {
	image.Nightly = tasktest.Must(nightly.New("0.0.1", named)).String()
	return image
}

func newForwardFleet(t *testing.T) *fleet {
	f := newFleet(t)
	f.Hosting = nil
	f.Nightlies = &stream.Stream{}
	f.Options.Git = gitsource.Client{Network: tasktest.Quick}
	f.set(flagsMap, "{installFlagsToAdd: --enable-cpo-overrides}")
	return f
}

// list puts a nightly in the stream.
func (f *fleet) list(image rollout.Image, arrived time.Time, origin nightly.Origin) {
	n := stream.Nightly{Tag: image.Nightly, Image: image.String(), Arrived: arrived, Annotations: origin.Annotations()}
	f.Nightlies.Nightlies = append(f.Nightlies.Nightlies, n)
}

// serveCommits serves a repository of two commits, and returns them as the origins of two nightlies.
func (f *fleet) serveCommits() (parent, child nightly.Origin) {
	commits := []sandbox.Commit{{Message: "parent"}, {Message: "child"}}
	repository := tasktest.Must(sandbox.NewRepository(f.t.TempDir(), commits...))
	url := f.Sandbox.Git.Serve("team/operator", repository.Dir, sandbox.GitOptions{})
	parent = nightly.Origin{Repository: url, Revision: repository.Commits[0]}
	child = nightly.Origin{Repository: url, Revision: repository.Commits[1]}
	return parent, child
}

// wantForwardOnly checks that newer may follow older, and that older may not follow newer.
func (f *fleet) wantForwardOnly(older, newer rollout.Image) {
	f.t.Helper()
	for _, image := range []rollout.Image{older, newer, newer} {
		result := f.mustApply(image)
		tasktest.Equal(f.t, result.State, rollout.Requested)
		wantWarnings(f.t, result)
	}
	f.wantSkip(older, newer)
}

func (f *fleet) wantSkip(older, given rollout.Image) {
	f.t.Helper()
	before := f.versions()
	result := f.mustApply(older)
	tasktest.Equal(f.t, result.State, rollout.Skipped)
	tasktest.Equal(f.t, result.Image, "")
	wantWarnings(f.t, result, older.Nightly+" is older than "+given.Nightly)
	tasktest.Equal(f.t, f.versions(), before)
}

func TestWithoutAStreamTheTimesInTheNamesDecide(t *testing.T) {
	f := newForwardFleet(t)
	f.Nightlies = nil
	older, newer := asNightly(imageA, daysAgo(2)), asNightly(imageB, daysAgo(1))
	older.Nightly = strings.Replace(older.Nightly, "0.0.1", "9.0.0", 1)
	f.wantForwardOnly(older, newer)

	f.Force = true
	tasktest.Equal(t, f.mustApply(older).State, rollout.Requested)
}

func TestServersTimeOutweighsAName(t *testing.T) {
	for name, c := range map[string]struct{ olderName, newerName time.Time }{
		"a name 30 days ahead":  {daysAgo(-30), daysAgo(1)},
		"a name 30 days behind": {daysAgo(2), daysAgo(30)},
	} {
		t.Run(name, func(t *testing.T) {
			f := newForwardFleet(t)
			older, newer := asNightly(imageA, c.olderName), asNightly(imageB, c.newerName)
			f.list(older, daysAgo(2), nightly.Origin{})
			f.list(newer, daysAgo(1), nightly.Origin{})
			f.wantForwardOnly(older, newer)
		})
	}
}

func TestNightlyThatTheStreamLacksGoesByItsName(t *testing.T) {
	f := newForwardFleet(t)
	ahead, listed := asNightly(imageA, daysAgo(-30)), asNightly(imageB, daysAgo(2))
	f.list(listed, daysAgo(2), nightly.Origin{})
	f.mustApply(ahead)
	f.wantForwardOnly(listed, asNightly(imageC, daysAgo(1)))
}

func TestCommitsOutweighTimes(t *testing.T) {
	f := newForwardFleet(t)
	parent, child := f.serveCommits()
	rebuilt, newer := asNightly(imageA, daysAgo(1)), asNightly(imageB, daysAgo(2))
	f.list(rebuilt, daysAgo(1), parent)
	f.list(newer, daysAgo(2), child)
	f.wantForwardOnly(rebuilt, newer)
}

// giveNewerNightly rolls the nightly of a commit out to mc-1 and mc-2, and returns the earlier nightly of its parent.
func (f *fleet) giveNewerNightly() rollout.Image {
	f.addCluster("mc-2")
	parent, child := f.serveCommits()
	older, newer := asNightly(imageA, daysAgo(2)), asNightly(imageB, daysAgo(1))
	f.list(older, daysAgo(2), parent)
	f.list(newer, daysAgo(1), child)
	tasktest.Must(f.Apply(f.begin(), newer, "mc-1", "mc-2"))
	return older
}

func (f *fleet) handleGit(h handler) {
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "git" {
			h(w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func TestWithoutGitTheTimesDecide(t *testing.T) {
	f := newForwardFleet(t)
	older := f.giveNewerNightly()
	var requests atomic.Int32
	f.handleGit(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		requests.Add(1)
		http.NotFound(w, r)
	})
	results := tasktest.Must(f.Apply(f.begin(), older, "mc-1", "mc-2"))
	tasktest.Equal(t, statesOf(results), []rollout.State{rollout.Skipped, rollout.Skipped})
	wantWarnings(t, results[0], "only their times show", "is older than")
	tasktest.Equal(t, requests.Load(), 1)
}

func TestStopWhileGitIsAskedIsNoSkip(t *testing.T) {
	f := newForwardFleet(t)
	older := f.giveNewerNightly()
	f.handleGit(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		f.stopRun()
		sandbox.Hang.Inflict(w, r, next)
	})
	wantOutage(t, f.apply(older), "canceled")
}

func TestWhichNightlyAClusterHas(t *testing.T) {
	oldest, given := asNightly(imageOf("3"), daysAgo(4)), asNightly(imageA, daysAgo(3))
	between, newest := asNightly(imageB, daysAgo(2)), asNightly(imageC, daysAgo(1))
	for name, happen := range map[string]func(*fleet){
		"an undone nightly does not count": func(f *fleet) {
			f.mustApply(newest)
			f.mustUndo()
		},
		"a rollout of the same image keeps the nightly": func(f *fleet) { f.mustApply(imageA) },
		"an image that is no nightly keeps the nightly": func(f *fleet) { f.mustApply(imageC) },
		"a nightly that never ran does not count once it is replaced": func(f *fleet) {
			f.connect(tasktest.Quick)
			f.catchUp()
			f.interrupt(newest)
			f.interrupt(imageOf("4"))
			f.Hosting = nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newForwardFleet(t)
			f.mustApply(given)
			f.Force = true
			happen(f)
			f.Force = false
			f.wantSkip(oldest, given)
			hold := f.mustApply(between).Hold // A hotfix may hold the cluster, but no newer nightly does.
			tasktest.Equal(t, hold != nil && hold.Newer, false)
		})
	}
}

func TestAHotfixMayFollowAnyNightly(t *testing.T) {
	f := newForwardFleet(t)
	f.mustApply(asNightly(imageA, daysAgo(1)))
	tasktest.Equal(t, f.mustApply(imageB).State, rollout.Requested)
}

func TestRepeatedRolloutLearnsItsNightly(t *testing.T) {
	f := newForwardFleet(t)
	given := asNightly(imageB, daysAgo(1))
	f.mustApply(imageB)
	f.mustApply(given)
	f.wantSkip(asNightly(imageA, daysAgo(2)), given)
}

func TestANightlyReplacesAHotfixOnlyIfItHasItsCommit(t *testing.T) {
	f := newForwardFleet(t)
	f.Options.Registry = tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
	parent, child := f.serveCommits()
	spec, _ := pushOperator(f.Sandbox, child.Source(), 0, nil)
	hotfix := tasktest.Must(rollout.Pinner{Registry: f.Options.Registry}.Pin(t.Context(), spec))
	f.mustApply(hotfix)

	next := asNightly(imageA, daysAgo(1))
	next.Repository, next.Source = hotfix.Repository, parent.Source()
	tasktest.Equal(t, f.mustApply(next).State, rollout.Skipped)
	tasktest.Contains(t, f.data(), hotfix.Digest)

	next.Source = child.Source()
	tasktest.Equal(t, f.mustApply(next).State, rollout.Requested)
}

func TestMCEsOwnImageIsNoHotfix(t *testing.T) {
	f := newFleet(t)
	f.set(overridesMap, fmt.Sprintf("{hypershift-operator: %q}", byDefault))
	tasktest.Equal(t, f.mustApply(asNightly(imageA, daysAgo(1))).State, rollout.Verified)
}
