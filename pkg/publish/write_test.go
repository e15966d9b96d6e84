package publish_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestRerunAddsOnlyWhatIsMissing(t *testing.T) {
	f := newFixture(t)
	f.on(2, isWrite, status(http.StatusForbidden))
	outcome, err := f.job.Run(t.Context())
	expect.Reason(t, err, reason.Forbidden, "published anyway: "+sandbox.SampleStream.String()+":0.0.1-0"+stamp)
	tasktest.Equal(t, tagNames(outcome), []string{"0.0.1-0" + stamp})

	f.startAfter(time.Hour)
	for range 2 {
		f.succeed()
		f.wantAllTags(stamp)
	}
	tasktest.Contains(t, f.log.String(), "An earlier run of this Release made")
	tasktest.Lacks(t, f.log.String(), "its import failed")
}

func TestOnlyItsOwnTagCountsAsPublished(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*fixture){
		"another Release":             func(f *fixture) { f.job.Release.Name = "other" },
		"a Release that is made anew": func(f *fixture) { f.job.Release.UID = "second" },
		"another component":           func(f *fixture) { f.component("a").Name = "other" },
		"another image": func(f *fixture) {
			f.component("a").ContainerImage = f.Registry.Push("tenant/a", sandbox.Image{})
		},
	} {
		t.Run(name+", before the first write", func(t *testing.T) {
			f := newFixture(t).keep(1)
			f.succeed()
			change(f)
			tasktest.Equal(t, tagNames(f.succeed()), []string{"0.0.1-0" + nextStamp})
		})
		t.Run(name+", after it", func(t *testing.T) {
			f := newFixture(t).keep(2)
			f.component("b").Name = "A" // It is written first.
			f.on(2, isWrite, before(func() {
				f.runAnother(func(other *fixture) {
					other.job.Release = newRelease("release")
					change(other.keep(1))
				})
			}))
			refusal := f.run()
			expect.Reason(t, refusal, reason.NameTaken, "0.0.1-0"+stamp+" is held by", "of Release tenant/")
		})
	}
}

func TestLostReply(t *testing.T) {
	t.Parallel()
	for _, write := range []int32{1, 2} {
		t.Run(fmt.Sprint("write ", write), func(t *testing.T) {
			f := newFixture(t)
			f.on(write, isWrite, sandbox.ResetAfter.Inflict)
			tasktest.Equal(t, len(f.succeed().Tags), 3)
			f.wantAllTags(stamp)
			tasktest.Lacks(t, f.log.String(), "earlier run")
		})
	}
	t.Run("and a failed import", func(t *testing.T) {
		f := newFixture(t).keep(1)
		f.Streams.SetImporter(func(string) (string, error) { return "", errors.New("manifest unknown") })
		f.on(1, isWrite, sandbox.ResetAfter.Inflict)
		expect.Reason(t, f.run(), reason.ImportFailed)
		f.wantTags("0.0.1-0" + stamp)
	})
	t.Run("and the next name is taken", func(t *testing.T) {
		f := newFixture(t)
		f.on(1, isWrite, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			f.addTag("0.0.2-0"+stamp, nightly.Origin{})
			sandbox.ResetAfter.Inflict(w, r, next)
		})
		expect.Reason(t, f.run(), reason.NameTaken)
	})
}

func TestOutageOfAWrite(t *testing.T) {
	f := newFixture(t).keep(1)
	f.job.CI = f.CI.Client("tagger", impatient)
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "ci" && isWrite(r) {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	err := f.run()
	expect.Is(t, err, network.ErrUnavailable, "may have been stored anyway")
	tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)
}

func TestNameTakenBeforeTheFirstWrite(t *testing.T) {
	f := newFixture(t).keep(2)
	f.addTag("0.0.2-0"+stamp, nightly.Origin{})
	f.on(1, isWrite, before(func() { f.addTag("0.0.1-0"+nextStamp, nightly.Origin{}) }))
	tasktest.Equal(t, tagNames(f.succeed()), []string{"0.0.1-0" + thirdStamp, "0.0.2-0" + thirdStamp})
	tasktest.Equal(t, strings.Count(f.log.String(), "is taken, so the timestamp moves on"), 2)
}

func TestNameTakenBeforeTheDryRun(t *testing.T) {
	f := newFixture(t).keep(1)
	f.on(1, isDryRun, before(func() { f.addTag("0.0.1-0"+stamp, nightly.Origin{}) }))
	tasktest.Equal(t, tagNames(f.succeed()), []string{"0.0.1-0" + nextStamp})
}

func TestNameTakenAfterTheFirstWrite(t *testing.T) {
	f := newFixture(t)
	f.on(2, isWrite, before(func() { f.addTag("0.0.2-0"+stamp, nightly.Origin{}) }))
	expect.Reason(t, f.run(), reason.NameTaken, "is held by "+foreignImage+" of Release (unknown)", "published anyway")

	outcome := f.succeed()
	tasktest.Equal(t, tagNames(outcome), []string{"0.0.1-0" + stamp, "0.0.2-0" + nextStamp, "0.0.3-0" + nextStamp})
	tasktest.Equal(t, outcome.Timestamp, "2026-10-02-174500")
	tasktest.Contains(t, f.log.String(), "get a later timestamp than the earlier run's")
}

func TestConflictIsTriedAgain(t *testing.T) {
	t.Parallel()
	for _, write := range []int32{1, 2} {
		t.Run(fmt.Sprint("write ", write), func(t *testing.T) {
			f := newFixture(t)
			f.on(write, isWrite, conflict)
			f.succeed()
			f.wantAllTags(stamp)
		})
	}
	t.Run("but not for ever", func(t *testing.T) {
		f := newFixture(t).keep(1)
		f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
			if server == "ci" && isWrite(r) {
				conflict(w, r, next)
			} else {
				next.ServeHTTP(w, r)
			}
		})
		err := f.run()
		expect.Is(t, err, network.ErrUnavailable, "100 tries")
		tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)
	})
}

func conflict(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	http.Error(w, `{"kind": "Status", "code": 409, "reason": "Conflict"}`, http.StatusConflict)
}

func TestOneReleaseRunsTwice(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// The other run does all its work just before the nth request that matches.
		n       int32
		matches func(*http.Request) bool
		delay   time.Duration
		want    string
	}{
		"a second apart":            {n: 1, matches: isDryRun, delay: time.Second, want: nextStamp},
		"racing for the first name": {n: 1, matches: isWrite, want: stamp},
		"after the first write":     {n: 2, matches: isWrite, delay: time.Second, want: stamp},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.on(c.n, c.matches, before(func() { f.runAnother(func(other *fixture) { other.startAfter(c.delay) }) }))
			tasktest.Equal(t, tagNames(f.succeed()), []string{"0.0.1-0" + c.want, "0.0.2-0" + c.want, "0.0.3-0" + c.want})
			f.wantAllTags(c.want)
		})
	}
	t.Run("after a race that a third Release won", func(t *testing.T) {
		f := newFixture(t).keep(1)
		f.on(1, isWrite, before(func() {
			f.addTag("0.0.1-0"+stamp, nightly.Origin{})
			f.runAnother(func(other *fixture) { other.startAfter(time.Hour) })
		}))
		tasktest.Equal(t, tagNames(f.succeed()), []string{"0.0.1-0" + laterStamp})
		f.wantTags("0.0.1-0"+stamp, "0.0.1-0"+laterStamp)
	})
}

func TestFirstWriteFollowsAReadOfItsStream(t *testing.T) {
	f := newFixture(t)
	f.component("c").Destination = "other/stream"
	var mu sync.Mutex
	var paths []string
	firstWrite := 0
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		if isWrite(r) && firstWrite == 0 {
			firstWrite = len(paths)
		}
		paths = append(paths, r.URL.Path)
		mu.Unlock()
		next.ServeHTTP(w, r)
	})
	f.succeed()
	mu.Lock()
	defer mu.Unlock()
	tasktest.Contains(t, paths[firstWrite-1], "/imagestreams/"+sandbox.SampleStream.Name)
}

func TestTwentyReleasesAtOnce(t *testing.T) {
	f := newFixture(t).keep(2)
	var group errgroup.Group
	for i := range 20 {
		job := f.job
		job.Log = nil
		job.ImportTimeout = 0
		job.CI = f.CI.Client("tagger", network.Policy{})
		job.Release = newRelease(fmt.Sprint("release-", i))
		group.Go(func() error {
			_, err := job.Run(t.Context())
			return err
		})
	}
	tasktest.NoError(t, group.Wait())
	stamps := map[string][]string{}
	for _, tag := range f.Streams.Get(sandbox.SampleStream).Spec.Tags {
		name, _ := nightly.Parse(tag.Name)
		release := nightly.OriginOf(tag.Annotations).Release
		stamps[release] = append(stamps[release], name.Timestamp())
	}
	tasktest.Equal(t, len(stamps), 20)
	for _, own := range stamps {
		tasktest.Equal(t, own, []string{own[0], own[0]})
	}
}

func TestStreamWithAThousandTags(t *testing.T) {
	f := newFixture(t)
	f.editStream(func(stream *imagev1.ImageStream) {
		for i := range 1000 {
			name := nightly.Name{Version: "0.0.2-0", Time: start.Add(-time.Duration(i) * time.Hour)}
			tag := imagev1.TagReference{Name: name.String(), From: &corev1.ObjectReference{Name: foreignImage}}
			stream.Spec.Tags = append(stream.Spec.Tags, tag)
		}
	})
	tasktest.Equal(t, f.succeed().Timestamp, "2026-10-02-174501")
	tasktest.Equal(t, len(f.Streams.Get(sandbox.SampleStream).Spec.Tags), 1003)
}

func TestFullStream(t *testing.T) {
	t.Parallel()
	wantFull := func(t *testing.T, err error) {
		t.Helper()
		expect.Reason(t, err, reason.StreamFull)
		tasktest.Lacks(t, err.Error(), "may have been stored", "may still land", "gave up")
		tasktest.Equal(t, errors.Is(err, imagestream.ErrFull), true)
		tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), false)
	}
	t.Run("a fifth is left", func(t *testing.T) {
		f := newFixture(t).keep(1)
		f.leaveRoom(300 << 10)
		f.succeed()
		tasktest.Contains(t, f.log.String(), "takes 80% of etcd's limit")
	})
	t.Run("no room for the tag", func(t *testing.T) {
		f := newFixture(t).keep(1)
		f.leaveRoom(100)
		f.on(2, isWrite, before(func() { t.Error("the write was tried again") }))
		wantFull(t, f.run())
		tasktest.Contains(t, f.log.String(), "may have no room for another tag")
		f.wantTags()
	})
	t.Run("no room for its status", func(t *testing.T) {
		f := newFixture(t).keep(1)
		f.job.ImportTimeout = 10 * time.Millisecond
		f.leaveRoom(800) // A tag takes less than this, and with its status more.
		err := f.run()
		wantFull(t, err)
		expect.Reason(t, err, reason.StreamFull)
	})
}
