package stream_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

func (f fixture) reporter(source stream.Source) stream.Reporter {
	images := tasktest.Must(registry.New(patient, registry.Options{PlainHTTP: true}))
	return stream.Reporter{Source: source, Registry: images, Storage: f.Controller.URL + "/"}
}

// report reads the stream, and reports on its newest nightly in a state.
func (f fixture) report(by way, state stream.State) *stream.Report {
	source := f.source(by)
	found := f.read(source)
	return tasktest.Must(f.reporter(source).Report(f.t.Context(), found, found.In(state)[0]))
}

func TestTheReportOfARejection(t *testing.T) {
	t.Parallel()
	const logs = "https://prow.example.com/view/gs/results/logs/"
	f := newHistory(t)
	for _, by := range allWays {
		report := f.report(by, stream.Rejected)
		tasktest.Equal(t, report.Unseen, nil)
		tasktest.Equal(t, report.Jobs, []stream.Job{{
			Key: "release-5.1-e2e-aks", Blocking: true, State: stream.JobFailed,
			Attempts: []string{
				logs + "release-5.1-e2e-aks/1003", logs + "release-5.1-e2e-aks/1004", logs + "release-5.1-e2e-aks/1005",
			},
			Tested: "yes", Evidence: "its install log has WARNING: Overriding OPERATOR_IMAGE",
		}, {
			Key: "release-5.0-e2e-aks", State: stream.JobFailed, Attempts: []string{logs + "release-5.0-e2e-aks/1006"},
			Tested: "no", Evidence: "its install log lacks WARNING: Overriding OPERATOR_IMAGE",
		}})
		tasktest.Contains(t, report.LastAccepted, "0.1.86-118-")
		var numbers []int
		for _, entry := range report.Changelog.Entries {
			numbers = append(numbers, entry.Number)
		}
		tasktest.Equal(t, numbers, []int{9362, 9361, 9360, 9359})
	}
}

func TestOnlyARejectionIsExplained(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addAdopted("operator", time.Hour, sandbox.JobsPassed)
	report := f.report(cluster, stream.Accepted)
	tasktest.Equal(t, len(report.Jobs), 2)
	tasktest.Equal(t, report.LastAccepted, "")
	tasktest.Equal(t, report.Unseen, nil)
}

func TestAReportListsWhatCouldNotBeRead(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addAdopted("operator", time.Hour, sandbox.JobsFailed)
	tasktest.Contains(t, fmt.Sprint(f.report(cluster, stream.Rejected).Unseen), "no older nightly is Accepted")

	// The tags name no commit, and the registry does not have their images.
	older := f.addAdopted("operator", 2*time.Hour, sandbox.JobsPassed)
	report := f.report(cluster, stream.Rejected)
	olderImage := tasktest.Must(f.read(f.source(cluster)).Find(older)).Image
	tasktest.Contains(t, fmt.Sprint(report.Unseen),
		"the commits since "+older+" are unknown: reading the commit of "+olderImage)
	tasktest.Equal(t, report.LastAccepted, "")

	f.annotate(older, "nightshift.hypershift.openshift.io/repository", f.Git.URL+"/gone")
	f.annotate(older, "nightshift.hypershift.openshift.io/revision", strings.Repeat("a", 40))
	report = f.report(cluster, stream.Rejected)
	tasktest.Contains(t, fmt.Sprint(report.Unseen), "reading the commit of "+report.Image)

	source := f.source(controllerAlone)
	found := f.read(source)
	f.answerWith("/release/", reply(http.StatusForbidden, "log in"))
	reporter := stream.Reporter{Source: source, Registry: tasktest.Must(registry.New(patient, registry.Options{}))}
	report = tasktest.Must(reporter.Report(t.Context(), found, found.In(stream.Rejected)[0]))
	tasktest.Contains(t, fmt.Sprint(report.Unseen), "403 Forbidden: log in")
}

func TestPointNeedsTheImageUnlessTheTagSaysEverything(t *testing.T) {
	t.Parallel()
	for _, origin := range []nightly.Origin{{Repository: "operator"}, {Revision: "abcdef0"}} {
		n := stream.Nightly{Image: "not an image", Annotations: origin.Annotations()}
		tasktest.ErrorContains(t, errorOf(n.Source(t.Context(), nil)), "not an image")
	}
}

func TestAStoppedReportIsAnError(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addAdopted("operator", time.Hour, sandbox.JobsFailed)
	f.addAdopted("operator", 2*time.Hour, sandbox.JobsPassed)
	f.addAdopted("operator", 3*time.Hour, sandbox.JobsFailed)
	source := f.source(controllerAlone)
	found := f.read(source)
	ctx, stop := context.WithCancel(t.Context())
	stop()
	for _, n := range found.Nightlies {
		expect.Is(t, errorOf(f.reporter(source).Report(ctx, found, &n)), context.Canceled)
	}
}

func TestWhetherAJobTestedIt(t *testing.T) {
	t.Parallel()
	const overriding = "WARNING: Overriding OPERATOR_IMAGE with "
	f := newFixture(t)
	image, other := "operator@sha256:"+strings.Repeat("a", 64), "operator@sha256:"+strings.Repeat("b", 64)
	run := func(log string) string { return f.Controller.AddRun("job", log) }
	for name, test := range map[string]struct {
		image            string
		attempts         []string
		tested, evidence string
	}{
		"its image":             {image, []string{run(overriding + image)}, "yes", "install log has"},
		"another image":         {image, []string{run(overriding + other + "\n" + image)}, "no", "it installed sha256:b"},
		"no digest in the log":  {image, []string{run(overriding + "operator:v1\n" + other)}, "yes", "install log has"},
		"no digest of its own":  {"operator:v1", []string{run(overriding + other)}, "yes", "install log has"},
		"the last attempt only": {image, []string{run(overriding + image), run("installing")}, "no", "log lacks"},
		"no log":                {image, []string{run("")}, "unknown", "no log of hypershift-install"},
		"no attempt":            {image, nil, "unknown", "no link to Prow"},
		"no bucket":             {image, []string{"/view"}, "unknown", "names no bucket"},
		"an unknown bucket":     {image, []string{"/view/gs/other/1"}, "unknown", "404 Not Found"},
	} {
		t.Run(name, func(t *testing.T) {
			n := stream.Nightly{Image: test.image, Jobs: []stream.Job{
				{State: stream.JobFailed, Attempts: test.attempts},
				{State: stream.JobSucceeded, Attempts: test.attempts},
			}}
			stream.CheckJobsTested(t.Context(), &n, f.Controller.URL)
			tasktest.Equal(t, n.Jobs[0].Tested, test.tested)
			tasktest.Contains(t, n.Jobs[0].Evidence, test.evidence)
			tasktest.Equal(t, n.Jobs[1].Tested, "")
		})
	}
}

func TestTheLastPageOfProwsStorageEndsTheSearch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	tokens := make(chan string, 1000)
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		tokens <- r.FormValue("pageToken")
		next.ServeHTTP(w, r)
	})
	job := stream.Job{State: stream.JobFailed, Attempts: []string{f.Controller.AddRun("job", "")}}
	n := stream.Nightly{Jobs: []stream.Job{job}}
	stream.CheckJobsTested(t.Context(), &n, f.Controller.URL)
	tasktest.Equal(t, len(tokens), 2)
}
