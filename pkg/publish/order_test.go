package publish_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const olderThanNewest = "older than that of the newest nightly"

// addNightly has another Release tag a commit of a component.
func (f *fixture) addNightly(name, component, commit string) {
	f.addTag(name, nightly.Origin{Release: "tenant/other", Component: component, Repository: f.gitURL, Revision: commit})
}

// setArrivals imports the stream's tags, and dates them an hour apart in the order given.
func (f *fixture) setArrivals(names ...string) {
	tasktest.Must(imagestream.Get(f.t.Context(), f.job.CI, sandbox.SampleStream))
	f.editStream(func(stream *imagev1.ImageStream) {
		for _, status := range stream.Status.Tags {
			position := slices.Index(names, status.Tag)
			status.Items[0].Created = metav1.NewTime(start.Add(time.Duration(position) * time.Hour))
		}
	})
}

// outOfOrder returns the component of each tag that is marked so.
func (f *fixture) outOfOrder() (components []string) {
	for _, tag := range f.Streams.Get(sandbox.SampleStream).Spec.Tags {
		if origin := nightly.OriginOf(tag.Annotations); origin.OutOfOrder {
			components = append(components, origin.Component)
		}
	}
	return components
}

func TestOlderCommit(t *testing.T) {
	t.Parallel()
	const warned, skipped, failed = "warned", "skipped", "failed"
	manual := func(job *publish.Job) { job.Release.Status.Automated = false }
	for name, c := range map[string]struct {
		settings publish.Settings
		change   func(*publish.Job)
		want     string
	}{
		"unset":           {want: skipped},
		"warn":            {settings: publish.Settings{Older: "warn"}, want: warned},
		"fail":            {settings: publish.Settings{Older: "fail"}, want: failed},
		"manual and skip": {settings: publish.Settings{Older: "skip"}, change: manual, want: warned},
		"manual and fail": {settings: publish.Settings{Older: "fail"}, change: manual, want: warned},
		"forced":          {change: func(job *publish.Job) { job.Force = true }, want: warned},
		"dry run": {
			settings: publish.Settings{Older: "fail"}, change: func(job *publish.Job) { job.DryRun = true }, want: failed,
		},
		"redirected": {change: func(job *publish.Job) { job.Destination = sandbox.SampleStream.String() }, want: warned},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).keep(2)
			newest := "9.0.0-0" + stamp
			f.addNightly(newest, "b", mainLine.Commits[4])
			f.buildFrom(mainLine.Commits[2])
			f.job.Settings.Older = c.settings.Older
			if c.change != nil {
				c.change(&f.job)
			}
			problem := "component b is at commit " + mainLine.Commits[2] + ", which is " + olderThanNewest + ", " + newest

			outcome, err := f.job.Run(t.Context())
			switch c.want {
			case warned:
				tasktest.NoError(t, err)
				tasktest.Equal(t, strings.Count(f.log.String(), "level=warning msg="+problem), 1)
				tasktest.Equal(t, len(outcome.Tags), 2)
				tasktest.Equal(t, f.outOfOrder(), []string{"b"})
			case skipped:
				tasktest.NoError(t, err)
				tasktest.Contains(t, f.log.String(), "Skipped, so it gets no tag: "+problem)
				tasktest.Equal(t, len(outcome.Skipped), 1)
				tasktest.Contains(t, outcome.Skipped[0].Reason, problem)
				tasktest.Equal(t, tagNames(outcome), []string{"0.0.1-0" + stamp})
				f.wantTags("0.0.1-0"+stamp, newest)
			case failed:
				expect.Reason(t, err, reason.OlderCommit)
				f.wantTags(newest)
			}
		})
	}
}

func TestWhichNightlyIsTheNewest(t *testing.T) {
	t.Parallel()
	const first, second, monthAhead = "9.0.0-0" + stamp, "9.0.0-0" + nextStamp, "9.0.0-0.nightly-2026-11-02-174500"
	early, ours, late := mainLine.Commits[1], mainLine.Commits[2], mainLine.Commits[3]
	// foreignImport makes the import of the tags of other Releases give err.
	foreignImport := func(f *fixture, err error) {
		f.Streams.SetImporter(func(image string) (string, error) {
			_, digest, _ := strings.Cut(image, "@")
			if image == foreignImage {
				return "", err
			}
			return digest, nil
		})
	}
	for name, c := range map[string]struct {
		arrange func(*fixture)
		// newer is the nightly that holds this Release back, or "".
		newer string
	}{
		"an earlier commit": {arrange: func(f *fixture) { f.addNightly(first, "a", early) }},
		"the same commit":   {arrange: func(f *fixture) { f.addNightly(first, "a", ours) }},
		"another component": {arrange: func(f *fixture) { f.addNightly(first, "b", late) }},
		"another repository": {arrange: func(f *fixture) {
			f.addTag(first, nightly.Origin{Component: "a", Repository: f.gitURL + "-fork", Revision: late})
		}},
		"a failed import": {arrange: func(f *fixture) {
			foreignImport(f, errors.New("manifest unknown"))
			f.addNightly(first, "a", late)
		}},
		"an earlier commit came last": {newer: first, arrange: func(f *fixture) {
			f.addNightly(first, "a", late)
			f.addNightly(second, "a", early)
		}},
		"arrival counts, and not the name": {newer: first, arrange: func(f *fixture) {
			f.addNightly(second, "a", early)
			f.addNightly(first, "a", late)
			f.setArrivals(second, first)
		}},
		"a name that is a month ahead": {newer: first, arrange: func(f *fixture) {
			f.addNightly(monthAhead, "a", early)
			f.addNightly(first, "a", late)
			f.setArrivals(monthAhead, first)
		}},
		"a later commit that is still being imported": {newer: second, arrange: func(f *fixture) {
			f.addNightly(first, "a", early)
			f.setArrivals("", first)
			foreignImport(f, sandbox.ErrStillImporting)
			f.addNightly(second, "a", late)
		}},
		"an earlier commit that is still being imported": {newer: first, arrange: func(f *fixture) {
			f.addNightly(first, "a", late)
			f.setArrivals(first)
			foreignImport(f, sandbox.ErrStillImporting)
			f.addNightly(second, "a", early)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).keep(1)
			f.buildFrom(ours)
			f.job.Settings.Older = "fail"
			c.arrange(f)
			if c.newer != "" {
				refusal := f.run()
				expect.Reason(t, refusal, reason.OlderCommit, olderThanNewest+", "+c.newer)
			} else {
				f.succeed()
				tasktest.Lacks(t, f.log.String(), "older")
			}
		})
	}
}

func TestNewerReleaseWritesDuringTheChecks(t *testing.T) {
	t.Parallel()
	const newest = "0.0.1-0" + nextStamp
	for _, older := range []string{"warn", "skip", "fail"} {
		t.Run(older, func(t *testing.T) {
			f := newFixture(t).keep(1)
			f.buildFrom(mainLine.Commits[2])
			f.job.Settings.Older = older
			f.on(1, isDryRun, before(func() { f.addNightly(newest, "a", mainLine.Tip()) }))

			outcome, err := f.job.Run(t.Context())
			tasktest.Contains(t, fmt.Sprint(f.log, err), olderThanNewest+", "+newest)
			tasktest.Equal(t, err != nil, older == "fail")
			if older == "warn" {
				f.wantTags("0.0.1-0"+stamp, newest)
			} else {
				tasktest.Equal(t, outcome.Tags, []publish.Tag{})
				f.wantTags(newest)
			}
		})
	}
}

func TestNewerReleaseWritesBetweenTwoComponents(t *testing.T) {
	f := newFixture(t).keep(2).gated()
	f.buildFrom(mainLine.Commits[2])
	newer := imagestream.Tag{Name: "9.0.0-0" + stamp, Image: foreignImage}
	newer.Annotations = nightly.Origin{Component: "b", Repository: f.gitURL, Revision: mainLine.Tip()}.Annotations()
	f.on(1, isWrite, before(func() {
		if err := imagestream.Create(t.Context(), f.job.CI, gateOf("b"), newer); err != nil {
			t.Error(err)
		}
	}))
	for range 2 {
		outcome := f.succeed()
		tasktest.Equal(t, tagNames(outcome), []string{"0.0.1-0" + stamp})
		tasktest.Contains(t, fmt.Sprint(outcome.Skipped), olderThanNewest+", "+newer.Name)
		tasktest.Equal(t, len(f.Streams.Get(gateOf("b")).Spec.Tags), 1)
	}
}

func TestNewerReleaseWinsTheName(t *testing.T) {
	f := newFixture(t).keep(1)
	f.buildFrom(mainLine.Commits[2])
	f.job.Settings.Older = "fail"
	f.on(1, isWrite, before(func() { f.addNightly("0.0.1-0"+stamp, "a", mainLine.Tip()) }))
	expect.Reason(t, f.run(), reason.OlderCommit)
	f.wantTags("0.0.1-0" + stamp)
}

func TestNewerReleaseWritesWhileGitIsAsked(t *testing.T) {
	f := newFixture(t).keep(1)
	f.buildFrom(mainLine.Commits[2])
	f.job.Settings.Older = "fail"
	var addEarlier, addLater sync.Once
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "git" {
			addLater.Do(func() { f.addNightly("9.0.0-0"+nextStamp, "a", mainLine.Tip()) })
		} else if isDryRun(r) {
			addEarlier.Do(func() { f.addNightly("9.0.0-0"+stamp, "a", mainLine.Commits[1]) })
		}
		next.ServeHTTP(w, r)
	})
	refusal := f.run()
	expect.Reason(t, refusal, reason.OlderCommit, olderThanNewest+", 9.0.0-0"+nextStamp)
}

func TestOneHistoryServesARepository(t *testing.T) {
	f := newFixture(t)
	f.addNightly("9.0.1-0"+stamp, "a", mainLine.Commits[1])
	f.addNightly("9.0.2-0"+stamp, "b", mainLine.Commits[2])
	f.component("b").ReleaseVersion = ""
	f.component("b").Source.Git.Revision = mainLine.Commits[4]
	f.component("c").ReleaseVersion = ""
	// With a release-version, this commit is never needed.
	f.component("a").Source.Git.Revision = strings.Repeat("1", 40)
	var fetches atomic.Int32
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		body := tasktest.Must(io.ReadAll(r.Body))
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("want ")) &&
			!bytes.Contains(body, []byte("have ")) {
			fetches.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	f.succeed()
	tasktest.Equal(t, fetches.Load(), 1)
}

func TestCommitThatIsGoneSpoilsOnlyItsOwnComparison(t *testing.T) {
	f := newFixture(t).keep(2)
	f.addNightly("9.0.1-0"+stamp, "a", strings.Repeat("1", 40))
	f.addNightly("9.0.2-0"+stamp, "b", mainLine.Tip())
	f.buildFrom(mainLine.Commits[2])
	f.component("a").ReleaseVersion = ""
	f.job.Settings.Older = "skip"

	outcome := f.succeed()
	tasktest.Equal(t, tagNames(outcome), []string{"0.1.86-2-g" + mainLine.Commits[2][:10] + stamp})
	tasktest.Equal(t, outcome.Skipped[0].Component, "b")
}

func TestGitOutageStopsOnlyAnAutomatedRelease(t *testing.T) {
	f := newFixture(t).keep(2)
	f.addNightly("9.0.1-0"+stamp, "a", mainLine.Commits[3])
	f.addNightly("9.0.2-0"+stamp, "b", mainLine.Commits[4])
	f.buildFrom(mainLine.Commits[2])
	asked := f.takeGitDown()

	err := f.run()
	tasktest.ErrorContains(t, err, "cannot tell whether component a is older")
	tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)
	f.wantTags("9.0.1-0"+stamp, "9.0.2-0"+stamp)

	asked.Store(0)
	f.job.Release.Status.Automated = false
	tasktest.Equal(t, len(f.succeed().Tags), 2)
	tasktest.Contains(t, f.log.String(), "cannot tell whether component a is older", "whether component b is older")
	tasktest.Equal(t, f.outOfOrder(), []string{"a", "b"})
	if asked.Load() > 6 {
		t.Errorf("git was asked %d times, which is more than one round of retries", asked.Load())
	}
}

func TestADryRunThatSkipsStillProvesTheCredential(t *testing.T) {
	f := newFixture(t).keep(1).gated()
	f.addNightly("9.0.0-0"+stamp, "a", mainLine.Tip())
	f.buildFrom(mainLine.Commits[2])
	f.job.DryRun = true
	tasktest.Equal(t, len(f.succeed().Skipped), 1)
	f.CI.Grant("tagger", sandbox.Rule("get", "image.openshift.io", "imagestreams"))
	expect.Reason(t, f.run(), reason.Forbidden)
}
