package notify_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// reject adds a nightly that has just been rejected.
func (f *fixture) reject(ref kube.Ref, number int) string {
	tag, is := fmt.Sprintf("2.0.0-%d-g0123456789.nightly-2026-10-02-1750%02d", number, number), f.Streams.Get(ref)
	arrival := imagev1.TagEvent{Created: metav1.NewTime(sandbox.SampleNow)}
	image := f.Streams.Get(sandbox.SampleStream).Spec.Tags[0].From
	is.Spec.Tags = append(is.Spec.Tags, imagev1.TagReference{Name: tag, From: image})
	is.Status.Tags = append(is.Status.Tags, imagev1.NamedTagEventList{Tag: tag, Items: []imagev1.TagEvent{arrival}})
	f.Streams.Put(is)
	f.Controller.Adopt(tag, f.now, sandbox.JobsFailed)
	return tag
}

func (f *fixture) failToDeliver() error {
	f.t.Helper()
	_, err := f.watcher.Run(f.t.Context())
	tasktest.ErrorContains(f.t, err, "the next run tries again")
	return err
}

func TestABacklogOfRejectionsIsOneMessageAndDropsNoAlarm(t *testing.T) {
	f := newQuietFixture(t)
	f.block(true)
	f.refuseWith(http.NotFound)
	var newest string
	for i := range 55 {
		newest = f.reject(sandbox.SampleStream, i)
		if i == 1 || i == 52 {
			_ = f.failToDeliver()
		}
	}
	f.refuseWith(nil)
	text := f.after(time.Minute, "broken: admission", "55 nightlies were rejected")
	tasktest.Contains(t, text, "status "+sandbox.SampleStream.String()+":"+newest, "and 15 older")
	f.after(time.Minute)
}

func TestAFullOutboxDropsOnlyWhatALaterMessageRepeats(t *testing.T) {
	f := newFixture(t)
	waiting, titles := []string{`{"event": "broken", "title": "broken: room"}`}, []string{"broken: room"}
	for range 30 {
		for _, event := range []string{"broken", "mended"} {
			waiting = append(waiting, fmt.Sprintf(`{"event": %q, "title": "%[1]s: build"}`, event))
		}
	}
	for range 24 {
		titles = append(titles, "broken: build", "mended: build")
	}
	f.store(fmt.Sprintf(`{"format": 1, "stream": %q, "outbox": [%s]}`, sandbox.SampleStream, strings.Join(waiting, ",")))
	f.after(0, append(titles, "was rejected")...)
}

func TestAWebhookThatNeverAnswersGetsOneCopyARun(t *testing.T) {
	f := newFixture(t)
	var copies atomic.Int32
	f.refuseWith(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		copies.Add(1)
		<-r.Context().Done()
	})
	_ = f.failToDeliver()
	tasktest.Equal(t, copies.Load(), 1)
}

func TestSlacksReasonIsGiven(t *testing.T) {
	f := newFixture(t)
	f.refuseWith(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "channel_is_archived "+r.URL.Path, http.StatusGone)
	})
	err := f.failToDeliver()
	tasktest.ErrorContains(t, err, "410: channel_is_archived")
	tasktest.Lacks(t, err.Error(), "s3cr3t")
}

func TestStalledListsLeaveTimeToTell(t *testing.T) {
	f := newQuietFixture(t)
	f.watcher.Network.Timeout, f.watcher.OutageAfter = 200*time.Millisecond, time.Minute
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/configmaps") || strings.Contains(r.URL.Path, "/releaseplan") {
			next.ServeHTTP(w, r)
		} else {
			sandbox.Hang.Inflict(w, r, next)
		}
	})
	f.after(time.Minute)
	tasktest.Contains(t, f.after(time.Minute, "broken: outage"), "the 2s for all checks have passed")
}
