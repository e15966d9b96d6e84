package publish_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// importOf decides the import of one component's image. Those of the others succeed.
func (f *fixture) importOf(component string, result func() error) {
	f.Streams.SetImporter(func(image string) (string, error) {
		_, digest, _ := strings.Cut(image, "@")
		if strings.Contains(image, "/tenant/"+component+"@") {
			return digest, result()
		}
		return digest, nil
	})
}

// afterTheWrite reacts to each read of the stream that follows a write. reads counts those from 1.
func (f *fixture) afterTheWrite(react func(reads int32) reaction) {
	var written atomic.Bool
	var reads atomic.Int32
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "ci" && isWrite(r) {
			written.Store(true)
		} else if server == "ci" && written.Load() {
			react(reads.Add(1))(w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func TestGreenMeansTheImageIsThere(t *testing.T) {
	t.Parallel()
	editAfterTheWrite := func(f *fixture, edit func(*imagev1.ImageStream)) {
		f.on(2, isWrite, after(func() { f.editStream(edit) }))
	}
	for complaint, arrange := range map[string]func(*fixture){
		"the import failed: InternalError manifest unknown": func(f *fixture) {
			f.importOf("b", func() error { return errors.New("manifest unknown") })
		},
		"the import gave sha256:": func(f *fixture) {
			_, digestOfA, _ := strings.Cut(f.component("a").ContainerImage, "@")
			f.Streams.SetImporter(func(string) (string, error) { return digestOfA, nil })
		},
		"someone deleted it": func(f *fixture) {
			editAfterTheWrite(f, func(stream *imagev1.ImageStream) { stream.Spec.Tags = stream.Spec.Tags[:1] })
		},
		"someone repointed it to registry.example.com/other:latest": func(f *fixture) {
			editAfterTheWrite(f, func(stream *imagev1.ImageStream) {
				stream.Spec.Tags[1].From.Name = "registry.example.com/other:latest"
			})
		},
	} {
		t.Run(complaint, func(t *testing.T) {
			f := newFixture(t).keep(2)
			arrange(f)
			outcome, err := f.job.Run(t.Context())
			expect.Reason(t, err, reason.ImportFailed, "0.0.2-0"+stamp+" does not hold its image: "+complaint)
			tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), false)

			_, published, _ := strings.Cut(err.Error(), "published anyway: ")
			tasktest.Equal(t, published, sandbox.SampleStream.String()+":0.0.1-0"+stamp)
			tasktest.Equal(t, tagNames(outcome), []string{"0.0.1-0" + stamp})
		})
	}
}

func TestFailedImportGetsANewTimestamp(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		delay time.Duration
		want  string
	}{
		"an hour later":          {delay: time.Hour, want: laterStamp},
		"in the same second":     {want: nextStamp},
		"by a clock that's slow": {delay: -time.Hour, want: nextStamp},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.importOf("a", func() error { return errors.New("manifest unknown") })
			f.on(2, isWrite, status(http.StatusForbidden))
			expect.Reason(t, f.run(), reason.Forbidden)
			tasktest.Must(imagestream.Get(t.Context(), f.job.CI, sandbox.SampleStream)) // The import runs, and fails.

			f.Streams.SetImporter(nil)
			f.startAfter(c.delay)
			for range 2 {
				tasktest.Equal(t, tagNames(f.succeed()), []string{"0.0.1-0" + c.want, "0.0.2-0" + stamp, "0.0.3-0" + stamp})
			}
			tasktest.Equal(t, strings.Count(f.log.String(), "its import failed, so a new tag is made"), 1)
			tasktest.Lacks(t, f.log.String(), "is taken")
		})
	}
}

func TestSlowImport(t *testing.T) {
	f := newFixture(t).keep(1)
	f.job.ImportTimeout = time.Millisecond
	f.importOf("a", func() error { return sandbox.ErrStillImporting })
	err := f.run()
	tasktest.ErrorContains(t, err, "gave up after 1ms", "the import may still land", "published anyway")
	tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)

	// The rerun waits for the same tag, by default for much longer.
	f.job.ImportTimeout = 0
	f.startAfter(time.Hour)
	looks := 0
	f.importOf("a", func() error {
		looks++
		if looks < 4 {
			return sandbox.ErrStillImporting
		}
		return nil
	})
	f.succeed()
	tasktest.Equal(t, looks, 4)
	f.wantTags("0.0.1-0" + stamp)
}

func TestReferenceIsNotImported(t *testing.T) {
	f := newFixture(t).keep(1)
	f.job.Settings.Reference = true
	f.importOf("a", func() error { return errors.New("manifest unknown") })
	f.succeed()
	tasktest.Equal(t, f.Streams.Get(sandbox.SampleStream).Spec.Tags[0].Reference, true)
}

func TestWaitRidesOutAnOutage(t *testing.T) {
	f := newFixture(t).keep(1)
	f.job.CI = f.CI.Client("tagger", impatient)
	f.afterTheWrite(func(reads int32) reaction {
		if reads <= 6 { // One request has six tries.
			return status(http.StatusServiceUnavailable)
		}
		return before(func() {})
	})
	f.succeed()
}

func TestWaitEnds(t *testing.T) {
	t.Parallel()
	t.Run("at its deadline, in the middle of a request", func(t *testing.T) {
		f := newFixture(t).keep(1)
		f.job.CI = f.CI.Client("tagger", network.Policy{})
		f.job.ImportTimeout = time.Millisecond
		f.afterTheWrite(func(int32) reaction { return sandbox.Hang.Inflict })
		err := f.run()
		tasktest.ErrorContains(t, err, "gave up after 1ms", "not answering", "the import may still land")
		tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)
	})
	t.Run("at a refusal", func(t *testing.T) {
		f := newFixture(t).keep(1)
		f.afterTheWrite(func(int32) reaction { return status(http.StatusUnauthorized) })
		err := f.run()
		expect.Reason(t, err, reason.SecretRefused, "the import may still land", "published anyway")
		tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), false)
	})
	t.Run("when the run is stopped", func(t *testing.T) {
		f := newFixture(t).keep(1)
		ctx, stop := context.WithCancel(t.Context())
		f.importOf("a", func() error {
			stop()
			return sandbox.ErrStillImporting
		})
		_, err := f.job.Run(ctx)
		expect.Is(t, err, network.ErrUnavailable, "context canceled", "published anyway")
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestWaitIsFiveMinutesByDefault(t *testing.T) {
	f := newFixture(t).keep(1)
	f.job.ImportTimeout = 0
	var lastDeadline time.Time
	config := tasktest.Must(clientcmd.RESTConfigFromKubeConfig(f.CI.Kubeconfig("tagger")))
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			lastDeadline, _ = r.Context().Deadline()
			return next.RoundTrip(r)
		})
	})
	f.job.CI = tasktest.Must(kube.New(config, tasktest.Quick))
	f.succeed()
	tasktest.Equal(t, time.Until(lastDeadline).Round(time.Minute), 5*time.Minute)
}

func TestAnImportThatARegistrysOutageFailedIsMadeAgain(t *testing.T) {
	const (
		badGateway = "received unexpected HTTP status: 502 Bad Gateway"
		vague      = "the image could not be read"
	)
	for name, c := range map[string]struct {
		retry, down bool
		failure     string
		writes      int
	}{
		"the registry is down":         {retry: true, down: true, failure: vague, writes: 2},
		"the registry answers us":      {retry: true, failure: vague, writes: 1},
		"the registry is back already": {retry: true, failure: badGateway, writes: 2},
		"the CI cluster may not pull":  {retry: true, failure: "you may not have access", writes: 1},
		"no patience":                  {down: true, failure: badGateway, writes: 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).keep(1)
			f.job.RetryImports = c.retry
			var imports atomic.Int32
			f.importOf("a", func() error {
				if imports.Add(1) > 1 {
					return nil
				}
				if c.down {
					f.answerAll("registry", http.StatusServiceUnavailable)
				}
				return errors.New(c.failure)
			})
			tasktest.Equal(t, f.run() == nil, c.writes == 2)
			tasktest.Equal(t, len(f.Streams.Get(sandbox.SampleStream).Spec.Tags), c.writes)
		})
	}
}

func TestASecondTryThatFailsEarlyStillListsWhatWasPublished(t *testing.T) {
	f := newFixture(t).keep(2)
	f.job.RetryImports = true
	f.importOf("a", func() error {
		f.answerAll("registry", http.StatusServiceUnavailable)
		return errors.New("i/o timeout")
	})
	tries := 0
	f.job.Now = func() time.Time { // Each try asks once, as it starts.
		tries++
		if tries == 2 {
			f.answerAll("ci", http.StatusUnauthorized)
		}
		return start
	}
	outcome, err := f.job.Run(t.Context())
	expect.Reason(t, err, reason.SecretRefused, "published anyway")
	tasktest.Equal(t, tagNames(outcome), []string{"0.0.2-0" + stamp})
}
