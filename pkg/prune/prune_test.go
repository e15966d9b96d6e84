package prune_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/prune"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

func TestOldestFirstByTheServersTimes(t *testing.T) {
	f := newFixture(t)
	undated := f.failed(50 * day)
	undated.status.Conditions[0].LastTransitionTime = metav1.Time{}
	due := f.put(f.skipped(90*day).named(nameAt(day)), f.failed(70*day).named(nameAt(2*day)), undated,
		f.skipped(40*day).named("not-a-nightly"), f.skipped(30*day+time.Minute))
	f.put(f.skipped(30*day - time.Minute))
	f.wantDeleted(due...)
	f.wantDeleted()
}

func TestWhatStaysEvenIfNamed(t *testing.T) {
	f := newFixture(t)
	wrongImage, failedAgain := f.candidate(48*day), f.failed(49*day)
	wrongImage.status.Items[0].Image = "sha256:other"
	failedAgain.status.Items = f.candidate(60 * day).status.Items
	for _, test := range []struct {
		entry  entry
		reason string
	}{
		{f.skipped(40*day).with(prefix+"keep", ""), "marked release.openshift.io/keep"},
		{f.failed(41*day).with(prefix+"keep", "true"), "marked release.openshift.io/keep"},
		{f.importing(42*day).with(prefix+"keep", "true"), "marked release.openshift.io/keep"},
		{f.skipped(43*day).with(prefix+"phase", "Rejected"), "has adopted it"},
		{f.failed(44*day).with(prefix+"source", "another/stream"), "has adopted it"},
		{f.skipped(45*day).with(prefix+"creationTimestamp", "2026-01-01T00:00:00Z"), "has adopted it"},
		{f.candidate(46 * day), "may adopt it"},
		{wrongImage, "may adopt it"},
		{failedAgain, "may adopt it"},
		{f.skipped(day).named(nameAt(50 * day)), "not older than"},
		{f.failed(day).named(nameAt(51 * day)), "not older than"},
		{f.skipped(52 * day).named(nameAt(-day)), "could be given the same name"},
		{f.failed(53 * day).named("latest"), "not have the name of a nightly"},
		{f.importing(0).named("undated").with(prefix+"skipped", "another"), "age is unknown"},
		{f.importing(time.Minute), "may still land"},
	} {
		f.job.Tags = f.put(test.entry)
		expect.Is(t, f.wantRefused(test.entry.spec.Name, test.reason), prune.ErrMustStay)
	}
	f.job.Tags = nil
	f.wantDeleted()
}

func TestATagThatChangesAfterTheReadStays(t *testing.T) {
	for name, readable := range map[string]string{"by tag": "imagestreams,imagetags", "by stream": "imagestreams"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.CI.Grant(token, sandbox.Rule("get", images, readable), sandbox.Rule("delete", images, "imagestreamtags"))
			names := f.put(f.skipped(90*day), f.skipped(80*day), f.skipped(70*day), f.failed(60*day), f.skipped(50*day),
				f.failed(45*day), f.skipped(40*day))
			repointed := f.skipped(50 * day).named(names[4])
			repointed.spec.From.Name = "elsewhere" + repointed.spec.From.Name
			var deletes atomic.Int32
			f.onDelete(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if deletes.Add(1) == 1 {
					f.put(f.skipped(80*day).named(names[1]).with(prefix+"keep", "true"), f.candidate(70*day).named(names[2]),
						f.candidate(0).named(names[3]), repointed, f.importing(0).named(names[5]))
				}
				next.ServeHTTP(w, r)
			})
			tasktest.Equal(t, f.wantDeleted(names[0], names[6]).Changed, names[1:6])
		})
	}
}

func TestAHungImportIsDeletedOnlyByName(t *testing.T) {
	f := newFixture(t)
	hung, later := nameAt(40*day), nameAt(0)
	tasktest.NoError(t, f.create(hung, f.Registry.Push("index", sandbox.Image{Platforms: []string{"linux/amd64", ""}})))
	tasktest.NoError(t, f.create(later, f.image))
	f.wantDeleted()
	tasktest.Contains(t, f.log.String(), "still waiting for an import: "+hung+".")
	tasktest.Equal(t, f.read().Find(later).HasImage, false)

	f.put(f.skipped(90 * day))
	f.job.Tags = []string{hung, later}
	expect.Is(t, f.wantRefused(later, "nothing was deleted"), prune.ErrMustStay)
	f.job.Tags = []string{hung}
	f.wantDeleted(hung)
	tasktest.Equal(t, f.read().Find(later).HasImage, true)
	f.wantDeleted()
	tasktest.Contains(t, f.log.String(), "has no tag "+hung)
}

func TestAHungImportThatLandsWhileThePersonThinksStays(t *testing.T) {
	f := newFixture(t)
	f.job.Tags = f.put(f.importing(time.Hour))
	f.job.Confirm = func([]prune.Tag) error {
		f.put(f.candidate(0).named(f.job.Tags[0]))
		return nil
	}
	tasktest.Equal(t, f.wantDeleted().Changed, f.job.Tags)
}

func TestAFullStream(t *testing.T) {
	f := newFixture(t)
	// Each tag takes a quarter of the room, so that deleting the first still leaves the stream too large.
	var names []string
	for age := 45 * day; age > 40*day; age -= day {
		names = append(names, f.put(f.skipped(age).with("padding", strings.Repeat("x", 384<<10)))...)
	}
	tasktest.Equal(t, errors.Is(f.create(nameAt(0), f.image), imagestream.ErrFull), true)
	f.job.OlderThan = 100 * day
	f.wantDeleted()
	tasktest.Contains(t, f.log.String(), "is full, yet no tag is due")

	f.job.OlderThan = prune.DefaultAge
	f.wantDeleted(names...)
	tasktest.NoError(t, f.create(nameAt(0), f.image))
}

func TestAStoppedRunIsFinishedByTheNext(t *testing.T) {
	f := newFixture(t)
	names := f.put(f.skipped(60*day), f.failed(50*day), f.skipped(40*day))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	f.onDelete(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, names[1]) {
			stop()
			sandbox.Hang.Inflict(w, r, next)
		}
		next.ServeHTTP(w, r)
	})
	outcome, err := f.job.Run(ctx)
	expect.Is(t, err, context.Canceled, names[1])
	tasktest.Equal(t, outcome.Deleted, names[:1])
	f.Intercept(nil)
	f.wantDeleted(names[1:]...)
}

func TestPassingFaults(t *testing.T) {
	for _, fault := range []sandbox.Fault{sandbox.ServerError, sandbox.ResetBefore, sandbox.ResetAfter, sandbox.CutOff} {
		t.Run(string(fault), func(t *testing.T) {
			f := newFixture(t)
			var deletes atomic.Int32
			f.onDelete(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if deletes.Add(1) == 1 {
					fault.Inflict(w, r, next)
					return
				}
				next.ServeHTTP(w, r)
			})
			f.wantDeleted(f.put(f.skipped(50*day), f.skipped(40*day))...)
		})
	}
}

func TestDryRunAndMissingRight(t *testing.T) {
	f := newFixture(t)
	names := f.put(f.skipped(40 * day))
	f.job.DryRun = true
	tasktest.Equal(t, f.wantDeleted().Due[0].Name, names[0])
	tasktest.Lacks(t, f.log.String(), "could not delete")

	f.CI.Grant(token, sandbox.Rule("get", images, "*"))
	f.wantDeleted()
	tasktest.Contains(t, f.log.String(), "could not delete")
	f.job.DryRun = false
	expect.Reason(t, f.wantRefused(`verbs: ["delete"]`), reason.Forbidden)
}

func TestOneComponent(t *testing.T) {
	f := newFixture(t)
	const component = "nightshift.hypershift.openshift.io/component"
	names := f.put(f.skipped(50*day).with(component, "cli"), f.skipped(40*day).with(component, "operator"))
	f.job.Source.Component = "mistyped"
	expect.Is(t, f.wantRefused("mistyped"), stream.ErrWhichComponent)
	f.job.Source.Component = "operator"
	f.wantDeleted(names[1])
}

func TestItAsksForNoVerdicts(t *testing.T) {
	f := newFixture(t)
	f.Controller.Adopt(f.put(f.candidate(90 * day))[0], time.Now(), sandbox.JobsFailed)
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		tasktest.Lacks(t, r.URL.Path, "releasepayloads")
		next.ServeHTTP(w, r)
	})
	f.wantDeleted()
}

func TestBadJobs(t *testing.T) {
	f := newFixture(t)
	f.put(f.skipped(40 * day))
	f.job.Confirm = func([]prune.Tag) error { return errors.New("the answer is no") }
	_ = f.wantRefused("the answer is no")
	f.job.Source.Imagestream.Name = "mistyped"
	expect.Is(t, f.wantRefused(), stream.ErrNoImagestream)
	f.job.OlderThan = 0
	_ = f.wantRefused("must be above zero")
	f.job.Source.CI = nil
	_ = f.wantRefused("Source.CI")
}

func TestAHungImportThatWasAdoptedIsDeletedByName(t *testing.T) {
	f := newFixture(t)
	hung, later := nameAt(time.Hour), nameAt(0)
	tasktest.NoError(t, f.create(hung, f.Registry.Push("index", sandbox.Image{Platforms: []string{"linux/amd64", ""}})))
	tasktest.NoError(t, f.create(later, f.image))
	f.Controller.Adopt(hung, time.Now(), sandbox.JobsRunning)
	f.Controller.Adopt(later, time.Now(), sandbox.JobsRunning)
	f.wantDeleted()
	tasktest.Contains(t, f.log.String(), "nightshift prune "+sandbox.SampleStream.String()+":"+hung)
	f.job.Tags = []string{later}
	expect.Is(t, f.wantRefused("may still land"), prune.ErrMustStay)
	f.job.Tags = []string{"1.0.0"}
	_ = f.wantRefused("fits several nightlies")
	f.job.Tags = []string{hung}
	f.wantDeleted(hung)
	tasktest.Equal(t, f.read().Find(later).HasImage, true)
}

// The real server answers an import with 409 if the stream was written while the image was being read.
func TestALongPruneLetsAnImportLand(t *testing.T) {
	f := newFixture(t)
	var names []string
	for i := range 25 {
		names = append(names, f.put(f.skipped(90*day-time.Duration(i)*day))...)
	}
	var lastDelete atomic.Int64
	f.Streams.SetImporter(func(image string) (string, error) {
		if time.Since(time.UnixMilli(lastDelete.Load())) < time.Second {
			return "", sandbox.ErrStillImporting
		}
		_, digest, _ := strings.Cut(image, "@")
		return digest, nil
	})
	fresh := nameAt(0)
	f.onDelete(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		lastDelete.Store(time.Now().UnixMilli())
		if strings.HasSuffix(r.URL.Path, names[0]) {
			tasktest.NoError(t, f.create(fresh, f.image))
		}
		if strings.HasSuffix(r.URL.Path, names[24]) && !f.read().Find(fresh).HasImage {
			t.Error("the import has not landed by the last delete")
		}
		next.ServeHTTP(w, r)
	})
	tasktest.Equal(t, tasktest.Must(f.job.Run(t.Context())).Deleted, names)
}
