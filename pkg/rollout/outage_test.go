package rollout_test

import (
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// impatient uses up the retries of one request in a tenth of a second.
var impatient = network.Policy{Timeout: 300 * time.Millisecond}

// outage answers 503 until one request has used up its retries, and then recovers.
func outage() handler {
	const attempts = 6
	var requests atomic.Int32
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1) <= attempts {
			http.Error(w, "injected", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func wantOutage(t *testing.T, err error, phrases ...string) {
	t.Helper()
	tasktest.ErrorContains(t, err, phrases...)
	if !errors.Is(err, network.ErrUnavailable) {
		t.Errorf("this is no outage: %v", err)
	}
}

func TestWaitRidesOutAnOutage(t *testing.T) {
	for _, name := range []string{overridesMap, "jobs", addonName} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			f.connect(impatient)
			f.whileWaiting = sync.OnceFunc(func() {
				f.catchUp()
				f.handle(name, outage())
			})
			result := f.mustApply(imageA)
			tasktest.Equal(t, result.State, rollout.Verified)
			wantWarnings(t, result, cpoInactive)
		})
	}
}

func TestUndoRidesOutAnOutageOfTheHostingCluster(t *testing.T) {
	f := newFleet(t)
	f.mustApply(imageA)
	f.connect(impatient)
	f.whileWaiting = func() {
		f.catchUp()
		f.handle("operator", outage())
	}
	tasktest.Equal(t, f.mustUndo().State, rollout.Verified)
}

func TestOutageDoesNotHideBadNews(t *testing.T) {
	t.Run("a Degraded addon", func(t *testing.T) {
		f := newFleet(t)
		f.connect(impatient)
		f.whileWaiting = func() {
			f.catchUp()
			f.handle(addonName, outage())
		}
		f.applyUntil(degrades, "it reports OperatorNotAllAvailableReplicas")
	})
	t.Run("a failed job", func(t *testing.T) {
		f := newRolledOutFleet(t)
		f.connect(impatient)
		f.putJob("hypershift-install-job-slow", 1, imageA, "active: 1")
		f.whileWaiting = func() {
			f.putJob("hypershift-install-job-slow", 23, imageA, "failed: 1")
			f.handle("jobs", outage())
		}
		f.applyUntil(imageA, "after one that failed")
	})
}

func TestOutageBeforeTheWriteChangesNothing(t *testing.T) {
	for name, complaint := range map[string]string{
		addonName:            "the hub could not be asked",
		agentDeployment.Name: "the agent's settings are unknown",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			f.connect(impatient)
			f.handle(name, answerWith(http.StatusServiceUnavailable))
			wantOutage(t, f.apply(imageA), "nothing was changed, as "+complaint)
			tasktest.Equal(t, f.data(), "[]")
		})
	}
}

func TestWaitEndsAtItsDeadline(t *testing.T) {
	f := newFleet(t)
	f.freeze()
	f.Timeout = time.Millisecond
	wantOutage(t, f.apply(imageA), "gave up after 1ms, still waiting for mc-1: the agent", "nightshift rollout undo")
}

// A deadlineSpy keeps the deadline of the last request that it passed on.
type deadlineSpy struct {
	next     http.RoundTripper
	deadline time.Time
}

func (s *deadlineSpy) RoundTrip(r *http.Request) (*http.Response, error) {
	s.deadline, _ = r.Context().Deadline()
	return s.next.RoundTrip(r)
}

func TestWaitIsFifteenMinutesByDefault(t *testing.T) {
	f := newFleet(t)
	spy := &deadlineSpy{}
	config := tasktest.Must(clientcmd.RESTConfigFromKubeConfig(f.hosting.Kubeconfig(overrideToken)))
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		spy.next = next
		return spy
	})
	f.Hosting["mc-1"] = tasktest.Must(kube.New(config, tasktest.Quick))
	f.mustApply(imageA)
	tasktest.Equal(t, time.Until(spy.deadline).Round(time.Minute), 15*time.Minute)
}

func TestOutageAtTheDeadlineIsAnOutage(t *testing.T) {
	f := newRolledOutFleet(t)
	f.connect(impatient)
	f.Timeout = time.Millisecond
	// The jobs are the last thing that is read before the wait.
	f.handle("jobs", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		f.handle(addonName, answerWith(http.StatusServiceUnavailable))
		next.ServeHTTP(w, r)
	})
	wantOutage(t, f.apply(imageA), "gave up after 1ms", "503", "nightshift rollout undo")
}

func TestStopInTheLastRequestIsNoSuccess(t *testing.T) {
	f := newFleet(t)
	f.whileWaiting = func() {
		f.catchUp()
		f.handle(addonName, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			f.stopRun()
			sandbox.Hang.Inflict(w, r, next)
		})
	}
	wantOutage(t, f.apply(imageA), "canceled", "nightshift rollout undo")
}

func TestLostReplyIsNotASecondRollout(t *testing.T) {
	f := newFleet(t)
	f.mustApply(imageA)
	var lost atomic.Bool
	f.handle(overridesMap, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPatch && !lost.Swap(true) {
			sandbox.ResetAfter.Inflict(w, r, next)
		}
		next.ServeHTTP(w, r)
	})
	f.mustApply(imageB)
	lost.Store(false)
	tasktest.Equal(t, f.mustUndo().Image, imageA.String())
}
