package publish_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

func Example() {
	s := sandbox.Start(os.TempDir())
	defer s.Close()
	images, _ := registry.New(network.Policy{}, registry.Options{})

	outcome, err := publish.Job{
		Release: &konflux.Release{ObjectMeta: metav1.ObjectMeta{Namespace: "tenant", Name: "release"}},
		Components: []snapshot.Component{{
			Name: "operator", ContainerImage: s.Registry.Push("operator", sandbox.Image{}), Destination: "team/nightly", ReleaseVersion: "0.0.1",
		}},
		CI: s.CI.Client(sandbox.AdminToken, network.Policy{}), Registry: images,
		Now: func() time.Time { return time.Date(2026, time.October, 2, 17, 45, 0, 0, time.UTC) },
	}.Run(context.Background())
	fmt.Println(outcome.Tags, err)
	// Output: [team/nightly:0.0.1-0.nightly-2026-10-02-174500] <nil>
}

func TestPublishes(t *testing.T) {
	f := newFixture(t)
	f.job.Components[0].Source.Git.URL = strings.Replace(f.sample.GitURL, "://", "://user:secret@", 1)
	tasktest.NoError(t, f.run())
	f.wantAllTags(stamp)
	tag := f.Streams.Get(sandbox.SampleStream).Spec.Tags[2]
	tasktest.Equal(t, tag.From.Name, f.job.Components[0].ContainerImage)
	tasktest.Equal(t, nightly.OriginOf(tag.Annotations), nightly.Origin{
		Release: "tenant/release", ReleaseUID: "first", Snapshot: "snap", Component: "a", Repository: f.sample.GitURL, Revision: f.sample.Repository.Tip(),
	})
}

func TestRefusedBeforeTheFirstWrite(t *testing.T) {
	last := func(f *fixture) *snapshot.Component { return &f.job.Components[2] }
	for complaint, arrange := range map[string]func(*fixture){
		"mapped snapshot contains 0 components": func(f *fixture) { f.job.Components = nil },
		"missing destination-imagestream":       func(f *fixture) { last(f).Destination = "" },
		"is not an imagestream":                 func(f *fixture) { last(f).Destination = "a/b:c" },
		"b and c would share the tag":           func(f *fixture) { last(f).ReleaseVersion = "0.0.2" },
		"not strict semver":                     func(f *fixture) { last(f).ReleaseVersion = "1.10" },
		"only lower-case":                       func(f *fixture) { last(f).ReleaseVersion = "1.0.0-RC1" },
		"the limit is 63":                       func(f *fixture) { last(f).ReleaseVersion = "1.0.0-" + strings.Repeat("a", 40) },
		"is missing: not found": func(f *fixture) {
			last(f).ContainerImage = f.Registry.Host + "/tenant/c@sha256:" + strings.Repeat("0", 64)
		},
		"no source.git.url, and no release": func(f *fixture) { last(f).ReleaseVersion, last(f).Source = "", snapshot.Source{} },
		"no tag is reachable":               func(f *fixture) { tasktest.Must(f.sample.Repository.Git("tag", "-d", "v0.1.86")) },
		"expired or was revoked":            func(f *fixture) { f.job.CI = f.CI.Client("old", tasktest.Quick) },
		"RBAC is missing":                   func(f *fixture) { f.CI.Grant("tagger", sandbox.Rule("get", "image.openshift.io", "imagestreams")) },
		"has already finished":              func(f *fixture) { f.job.Release.Status.CompletionTime = new(metav1.Now()) },
		"no release controller watches":     func(f *fixture) { f.job.Settings.Strict, last(f).Destination = true, "hypershift/typo" },
	} {
		t.Run(complaint, func(t *testing.T) {
			f := newFixture(t)
			arrange(f)
			tasktest.ErrorContains(t, f.run(), complaint)
			f.wantTags()
		})
	}
}

func TestAdviceDoesNotFail(t *testing.T) {
	for warning, arrange := range map[string]func(*fixture){
		"cannot tell whether the image":           func(f *fixture) { f.down("registry") },
		"no release controller watches":           func(f *fixture) { f.job.Components[1].Destination = "hypershift/typo" },
		"that field is informational":             func(f *fixture) { f.job.Components[1].CredentialsSecret = "other" },
		"the image of a, b, c gives no changelog": func(*fixture) {},
		"gives a wrong changelog": func(f *fixture) {
			f.job.Components[0].ContainerImage = f.sample.PushOperator(f.Registry, f.sample.Repository.Commits[3])
		},
		"may never get a verdict": func(f *fixture) { f.job.Components[1].ReleaseVersion = "1.0.0-rc.1" },
	} {
		t.Run(warning, func(t *testing.T) {
			f := newFixture(t)
			arrange(f)
			tasktest.NoError(t, f.run())
			tasktest.Contains(t, f.log.String(), warning)
		})
	}
}

func TestATestRunCannotPublishByAccident(t *testing.T) {
	f := newFixture(t)
	f.job.Release.Status.Conditions = []metav1.Condition{{Type: "Released", Status: "False", Reason: "Failed"}}
	f.job.DryRun = true
	tasktest.NoError(t, f.run())
	f.job.DryRun, f.job.Destination, f.job.Settings.Strict = false, "me/scratch", true
	tasktest.NoError(t, f.run())
	tasktest.Equal(t, len(f.Streams.Get(kube.Ref{Namespace: "me", Name: "scratch"}).Spec.Tags), 3)
	f.wantTags()

	f.job.Destination, f.job.Force = "", true
	tasktest.NoError(t, f.run())
	f.wantAllTags(stamp)
}

func TestRerunAddsOnlyWhatIsMissing(t *testing.T) {
	f := newFixture(t)
	f.beforeWrite(2, func() int { return http.StatusForbidden })
	tasktest.ErrorContains(t, f.run(), "published anyway", f.described()+stamp)

	f.later()
	tasktest.Must(f.sample.Repository.Git("tag", "v0.2.0", "main"))
	f.down("git")
	for range 2 {
		tasktest.NoError(t, f.run())
		f.wantAllTags(stamp)
	}
}

func TestReleaseRecreatedUnderItsOldName(t *testing.T) {
	f := newFixture(t)
	f.job.Components = f.job.Components[1:2]
	tasktest.NoError(t, f.run())
	f.job.Release.UID = "second"
	tasktest.NoError(t, f.run())
	f.wantTags("0.0.2-0"+stamp, "0.0.2-0.nightly-2026-10-02-174501")
}

func TestGreenMeansTheDigestIsThere(t *testing.T) {
	for complaint, importer := range map[string]sandbox.Importer{
		"manifest unknown":      func(string) (string, error) { return "", errors.New("manifest unknown") },
		"instead of sha256":     func(string) (string, error) { return "sha256:child", nil },
		"import may still land": func(string) (string, error) { return "", sandbox.ErrStillImporting },
	} {
		t.Run(complaint, func(t *testing.T) {
			f := newFixture(t)
			f.job.Components, f.job.ImportTimeout = f.job.Components[1:2], time.Millisecond
			f.Streams.SetImporter(importer)
			err := f.run()
			tasktest.ErrorContains(t, err, complaint)

			f.Streams.SetImporter(nil)
			f.later()
			tasktest.NoError(t, f.run())
			if errors.Is(err, network.ErrUnavailable) {
				f.wantTags("0.0.2-0" + stamp)
			} else {
				f.wantTags("0.0.2-0"+stamp, "0.0.2-0.nightly-2026-10-02-184500")
			}
		})
	}
}

func TestSettings(t *testing.T) {
	f := newFixture(t)
	f.job.Components, f.job.Settings = f.job.Components[:1], publish.Settings{Reference: true, CommitCountDigits: 4}
	f.Streams.SetImporter(func(string) (string, error) { return "", errors.New("a reference is never imported") })
	tasktest.NoError(t, f.run())
	f.wantTags(strings.Replace(f.described(), "-148-", "-0148-", 1) + stamp)
}

func TestNameTakenBeforeTheFirstWrite(t *testing.T) {
	f := newFixture(t)
	f.job.Components = f.job.Components[1:]
	f.squat("0.0.3-0" + stamp)
	f.beforeWrite(1, func() int { return f.squat("0.0.2-0.nightly-2026-10-02-174501") })
	tasktest.NoError(t, f.run())
	f.wantTags("0.0.2-0.nightly-2026-10-02-174501", "0.0.2-0.nightly-2026-10-02-174502", "0.0.3-0"+stamp, "0.0.3-0.nightly-2026-10-02-174502")
}

func TestNameTakenAfterTheFirstWrite(t *testing.T) {
	f := newFixture(t)
	f.beforeWrite(2, func() int { return f.squat("0.0.2-0" + stamp) })
	tasktest.ErrorContains(t, f.run(), "is held by registry.example.com/other@", "published anyway")
}

func TestTwentyReleasesAtOnce(t *testing.T) {
	f := newFixture(t)
	f.job.Components, f.job.Log = f.job.Components[1:], nil
	var group errgroup.Group
	for i := range 20 {
		job := f.job
		job.CI = f.CI.Client("tagger", network.Policy{})
		job.Release = &konflux.Release{ObjectMeta: metav1.ObjectMeta{Namespace: "tenant", Name: fmt.Sprint("release-", i)}}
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

func TestStreamWithTwoThousandTags(t *testing.T) {
	f := newFixture(t)
	stream := f.Streams.Get(sandbox.SampleStream)
	for i := range 2000 {
		name := nightly.Name{Version: "0.0.2-0", Time: noon.Add(-time.Duration(i) * time.Hour)}
		stream.Spec.Tags = append(stream.Spec.Tags, imagev1.TagReference{Name: name.String(), From: &corev1.ObjectReference{Name: f.sample.Image}})
	}
	f.Streams.Put(stream)
	outcome, err := f.job.Run(t.Context())
	tasktest.NoError(t, err)
	tasktest.Equal(t, outcome.Timestamp, "2026-10-02-174501")
	tasktest.Equal(t, len(f.Streams.Get(sandbox.SampleStream).Spec.Tags), 2003)
}

func TestOlderCommitThanTheNewestNightly(t *testing.T) {
	f := newFixture(t)
	f.job.Components, f.job.Settings.Strict = f.job.Components[:2], true
	release := func(commit int, automated bool) error {
		f.job.Release.Name, f.job.Release.Status.Automated = fmt.Sprint("release-", commit), automated
		for i := range f.job.Components {
			f.job.Components[i].Source.Git.Revision = f.sample.Repository.Commits[commit]
		}
		now := f.job.Now().Add(time.Hour)
		f.job.Now = func() time.Time { return now }
		return f.run()
	}
	tasktest.NoError(t, release(10, true))
	tasktest.NoError(t, release(20, true))
	tasktest.Lacks(t, f.log.String(), "older")
	tasktest.ErrorContains(t, release(16, true), "older than that of the newest nightly, 0.1.86-20-g")
	tasktest.NoError(t, release(16, false))
	tasktest.Contains(t, f.log.String(), "component b is at commit "+f.sample.Repository.Commits[16])

	// The newest nightly's commit is gone, so nothing can be proved.
	f.sample.Repository = tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{Tags: []string{"v1.0.0"}}))
	f.Git.Serve("openshift/hypershift", f.sample.Repository.Dir, sandbox.GitOptions{})
	tasktest.NoError(t, release(0, true))
}
