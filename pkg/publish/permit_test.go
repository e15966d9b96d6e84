package publish_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func gateOf(component string) kube.Ref { return kube.Ref{Namespace: "hypershift", Name: component} }

// gated has no settings, and gives each component a watched stream. The first has the sample's.
func (f *fixture) gated() *fixture {
	f.job.Settings.Strict = nil
	f.Streams.Watch(sandbox.SampleStream, sandbox.SampleConfig)
	for _, c := range f.job.Components[1:] {
		f.Streams.Watch(gateOf(c.Name), sandbox.SampleConfig)
		f.component(c.Name).Destination = gateOf(c.Name).String()
	}
	return f
}

// sameVersion has git describe every component, as they are of one commit. It returns that version.
func (f *fixture) sameVersion() string {
	for i := range f.job.Components {
		f.job.Components[i].ReleaseVersion = ""
	}
	return "0.1.86-5-g" + mainLine.Tip()[:10]
}

// putRelease stores the Release with a status that the job's copy lacks, and makes the job the run managed/this.
func (f *fixture) putRelease(uid, status string) {
	f.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release,
	  metadata: {namespace: tenant, name: release, uid: %s}, spec: {snapshot: snap}, status: {%s}}`, uid, status))
	f.job.Konflux = f.Konflux.Client(sandbox.AdminToken, impatient)
	f.job.PipelineRun = "managed/this"
}

const (
	namesThis    = `managedProcessing: {pipelineRun: managed/this}`
	namesAnother = `managedProcessing: {pipelineRun: managed/other}`
	timedOut     = `managedPipelineAttempts: [{pipelineRun: managed/other, failureReason: TaskRunTimeout}`
)

func TestOnlyItsOwnRunWritesAWatchedStream(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		status, copyNames, complaint string
		change                       func(*fixture)
	}{
		"named after collect-data": {status: namesThis},
		"the second attempt":       {status: timedOut + `, {pipelineRun: managed/this}]`, copyNames: "managed/other"},
		"no run is named":          {},
		"another run is named":     {status: namesAnother, complaint: "has its own PipelineRun, managed/other"},
		"replaced by another":      {status: namesAnother, copyNames: "managed/this", complaint: "has its own PipelineRun"},
		"finished since": {
			status: namesThis + `, completionTime: "2026-10-02T17:00:00Z"`, complaint: "has already finished",
		},
		"made again": {change: func(f *fixture) { f.putRelease("second", namesThis) }, complaint: "made again"},
		"another Snapshot": {
			change: func(f *fixture) { f.job.Snapshot = "other" }, complaint: "is for Snapshot snap, not other",
		},
		"a run with no name": {
			status: namesThis, change: func(f *fixture) { f.job.PipelineRun = "" }, complaint: "pipelineRun is empty",
		},
		"Konflux is down": {
			status: namesThis, change: func(f *fixture) { f.answerAll("konflux", 503) }, complaint: "cannot tell whether",
		},
		"Konflux is down, but the copy names this run": {
			copyNames: "managed/this", change: func(f *fixture) { f.answerAll("konflux", 503) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).keep(1).gated()
			f.putRelease("first", c.status)
			f.job.Release.Status.ManagedProcessing.PipelineRun = c.copyNames
			if c.change != nil {
				c.change(f)
			}
			if c.complaint != "" {
				err := f.run()
				tasktest.ErrorContains(t, err, c.complaint, "set force")
				tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), name == "Konflux is down")
				tasktest.Equal(t, reason.Of(err).Code == reason.NotOwnRun, name != "Konflux is down")
				f.job.DryRun = true
				f.succeed()
				tasktest.Contains(t, f.log.String(), c.complaint, "without dryRun this would be refused")
				f.wantTags()
				f.job.DryRun, f.job.Force = false, true
			}
			f.succeed()
			f.wantTags("0.0.1-0" + stamp)
		})
	}
}

func TestARerunWithNothingToWriteNeedsNoName(t *testing.T) {
	f := newFixture(t).keep(1).gated()
	first := f.succeed()
	f.job.Release.Status.ManagedProcessing.PipelineRun = "managed/this"
	tasktest.Equal(t, f.succeed(), first)
	f.job.PipelineRun = "managed/test"
	expect.Reason(t, f.run(), reason.NotOwnRun)
}

func TestASecondAttemptWaitsToBeNamed(t *testing.T) {
	f := newFixture(t).keep(1).gated()
	f.putRelease("first", timedOut+"]")
	var reads atomic.Int32
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "konflux" && reads.Add(1) == 3 {
			f.Konflux.Patch("Release", `status: {`+timedOut+`, {pipelineRun: managed/this}]}`)
		}
		next.ServeHTTP(w, r)
	})
	f.succeed()
	f.wantTags("0.0.1-0" + stamp)
}

func TestAStreamThatNoControllerWatches(t *testing.T) {
	t.Parallel()
	manual := func(f *fixture) { f.job.Release.Status.Automated = false }
	finished := func(f *fixture) { f.job.Release.Status.CompletionTime = new(metav1.Now()) }
	for name, c := range map[string]struct {
		change  func(*fixture)
		refused bool
	}{
		"an automated Release":    {change: func(f *fixture) { f.putRelease("first", namesThis) }, refused: true},
		"its dry run":             {change: func(f *fixture) { f.job.DryRun = true }, refused: true},
		"a forced run":            {change: func(f *fixture) { finished(f); f.job.Force = true }, refused: true},
		"strict is false":         {change: func(f *fixture) { f.job.Settings.Strict = new(false) }},
		"a manual Release":        {change: manual},
		"manual and strict":       {change: func(f *fixture) { manual(f); f.job.Settings.Strict = new(true) }, refused: true},
		"a finished one's replay": {change: finished},
		"a running one's replay":  {change: func(f *fixture) { f.putRelease("first", namesAnother) }},
		"perhaps its own run": {refused: true, change: func(f *fixture) {
			f.putRelease("first", namesThis)
			f.answerAll("konflux", 503)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).keep(1).gated()
			f.component("a").Destination = "hypershift/typo"
			c.change(f)
			err := f.run()
			tasktest.Equal(t, err != nil, c.refused)
			isOutage := errors.Is(err, network.ErrUnavailable)
			tasktest.Equal(t, reason.Of(err).Code == reason.StreamNotWatched, c.refused && !isOutage)
			tasktest.Contains(t, fmt.Sprint(err, f.log), "no release controller watches imagestream hypershift/typo")
			tasktest.Equal(t, f.Streams.Has(gateOf("typo")), !c.refused)
		})
	}
}

func TestRefusedAtTheGate(t *testing.T) {
	t.Parallel()
	watchWith := func(config string) func(*fixture) {
		return func(f *fixture) {
			f.sameVersion()
			f.Streams.Watch(gateOf("c"), config)
		}
	}
	for name, c := range map[string]struct {
		code  reason.Code
		spoil func(*fixture)
	}{
		"one destination": {reason.SharedStream, func(f *fixture) { f.component("c").Destination = gateOf("b").String() }},
		"one forced destination": {reason.SharedStream, func(f *fixture) {
			f.job.Destination, f.job.Force = sandbox.SampleStream.String(), true
		}},
		"a dot":           {reason.BadVersion, func(f *fixture) { f.component("c").ReleaseVersion = "1.0.0-rc.1" }},
		"letters":         {reason.BadVersion, func(f *fixture) { f.component("c").ReleaseVersion = "1.0.0-rc1" }},
		"a short job key": {reason.BadVersion, watchWith(`{"verify": {"e2e-aks": {}}}`)},
		"the end of life": {reason.StreamNotWatched, watchWith(`{"endOfLife": true}`)},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).gated()
			c.spoil(f)
			for _, f.job.DryRun = range []bool{true, false} {
				expect.Reason(t, f.run(), c.code)
			}
			f.wantTags()
		})
	}
}

func TestAShortKeyThatCostsNoVerdict(t *testing.T) {
	f := newFixture(t).keep(2).gated()
	f.component("a").ReleaseVersion = ""
	f.Streams.Watch(sandbox.SampleStream, `{"verify": {"e2e": {"optional": true}, "off": {"disabled": true}}}`)
	f.Streams.Watch(gateOf("b"), `{"verify": {"e2e": {}}}`)
	tasktest.Equal(t, len(f.succeed().Tags), 2)
}

func TestAGitTagThatWouldCostTheVerdictIsPassedOver(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		second, third []string
		want          string
	}{
		"a dot, on the way":     {second: []string{"v0.2.0-rc.1"}, want: "0.1.0-2-g"},
		"a dot, on the commit":  {third: []string{"v0.2.0-rc.1"}, want: "0.1.0-2-g"},
		"short, on the commit":  {third: []string{"v0.2.0-rc1"}, want: "0.1.0-2-g"},
		"long enough, with -1-": {second: []string{"v0.2.0-rc1"}, want: "0.2.0-rc1-1-g"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).keep(1).gated()
			f.sameVersion()
			commits := []sandbox.Commit{{Tags: []string{"v0.1.0"}}, {Tags: c.second}, {Tags: c.third}}
			tip := f.useHistory(commits...).Tip()
			tasktest.Equal(t, tagNames(f.succeed()), []string{c.want + tip[:10] + stamp})
		})
	}
}

func TestComponentsOfOneCommitShareNoVerdict(t *testing.T) {
	f := newFixture(t).gated()
	version := f.sameVersion()
	want := []string{version + stamp, version + nextStamp, version + thirdStamp}
	f.job.DryRun = true
	tasktest.Equal(t, tagNames(f.succeed()), want)

	f.job.DryRun = false
	f.on(3, isWrite, status(http.StatusForbidden))
	expect.Reason(t, f.run(), reason.Forbidden, "published anyway")
	f.startAfter(time.Hour)
	for range 2 {
		tasktest.Equal(t, tagNames(f.succeed()), want)
	}
}

func TestTheTimestampMovesOnlyWhereAVerdictWouldBeShared(t *testing.T) {
	f := newFixture(t).gated()
	version := f.sameVersion()
	f.component("b").ReleaseVersion = "0.0.2"
	f.component("c").Destination = "other/stream"
	f.Streams.Watch(kube.Ref{Namespace: "other", Name: "stream"}, sandbox.SampleConfig)
	tasktest.Equal(t, tagNames(f.succeed()), []string{version + stamp, "0.0.2-0" + stamp, version + stamp})
}

func TestComponentsOfOneCommitFitInOneScratchStream(t *testing.T) {
	f := newFixture(t).keep(2).gated()
	version := f.sameVersion()
	f.job.Destination = "me/scratch"
	tasktest.Equal(t, tagNames(f.succeed()), []string{version + stamp, version + nextStamp})
}

func TestANameThatIsUsedElsewhereInTheNamespace(t *testing.T) {
	t.Parallel()
	tagIn := func(f *fixture, stream kube.Ref, name string) {
		tag := imagestream.Tag{Name: name, Image: foreignImage}
		tasktest.NoError(f.t, imagestream.Create(f.t.Context(), f.job.CI, stream, tag))
	}
	const first, second = "0.0.1-0" + stamp, "0.0.1-0" + nextStamp
	for name, c := range map[string]struct {
		arrange func(*fixture)
		want    []string
	}{
		"by an earlier Release, in the other destination": {
			arrange: func(f *fixture) { tagIn(f, gateOf("b"), first) }, want: []string{second, "0.0.1-0" + thirdStamp},
		},
		"by a Release that runs at the same time": {
			arrange: func(f *fixture) { f.on(1, isWrite, after(func() { tagIn(f, sandbox.SampleStream, second) })) },
			want:    []string{first, "0.0.1-0" + thirdStamp},
		},
		"in a stream that can be listed": {want: []string{second, "0.0.1-0" + thirdStamp}, arrange: func(f *fixture) {
			f.job.CI = f.CI.Client(sandbox.AdminToken, tasktest.Quick)
			f.Streams.Watch(gateOf("theirs"), sandbox.SampleConfig)
			tagIn(f, gateOf("theirs"), first)
		}},
		"in a scratch stream": {want: []string{first, second}, arrange: func(f *fixture) {
			f.job.CI = f.CI.Client(sandbox.AdminToken, tasktest.Quick)
			tagIn(f, gateOf("scratch"), first)
		}},
		"by a payload that can be read": {want: []string{second, "0.0.1-0" + thirdStamp}, arrange: func(f *fixture) {
			f.job.CI = f.CI.Client(sandbox.AdminToken, tasktest.Quick)
			f.CI.PutYAML(`{apiVersion: release.openshift.io/v1alpha1, kind: ReleasePayload,
			  metadata: {namespace: hypershift, name: ` + first + `}}`)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).keep(2).gated()
			f.component("b").ReleaseVersion = "0.0.1"
			c.arrange(f)
			tasktest.Equal(t, tagNames(f.succeed()), c.want)
		})
	}
}

func TestWhatAPersonReleasedMisleadsNoAutomatedRelease(t *testing.T) {
	t.Parallel()
	// Main is 0 to 3 and then 5. A pull request, 4, is based on 2.
	commits := []sandbox.Commit{{}, {}, {}, {}, {Parents: []int{2}, Message: "A pull request"}, {Parents: []int{3}}}
	// Each step is a or m, for an automated or a manual Release, then a commit, and "!" if it is to be skipped.
	for name, steps := range map[string]string{
		"a pull request holds the commit":       "a1 m4 a2",
		"a pull request hides the newest":       "a5 m4 a3! a5",
		"a person went back":                    "a3 m1 a2! a5",
		"a person released the tip":             "a1 m5 a3!",
		"a git tag builds the newest once more": "a1 a3 a3 a1!",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).keep(1).gated()
			repository := f.useHistory(commits...)
			for i, step := range strings.Fields(steps) {
				f.job.Release = newRelease(fmt.Sprint("release-", i))
				f.job.Release.Status.Automated = step[0] == 'a'
				f.buildFrom(repository.Commits[step[1]-'0'])
				tasktest.Equal(t, len(f.succeed().Skipped), strings.Count(step, "!"))
			}
		})
	}
}
