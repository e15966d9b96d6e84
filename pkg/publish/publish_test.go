package publish_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
	"github.com/nightshift/nightshift/pkg/version"
)

func TestPublishes(t *testing.T) {
	f := newFixture(t)
	a := f.component("a")
	pinned := a.ContainerImage
	a.ContainerImage = strings.Replace(pinned, "@", ":latest@", 1)
	a.Source.Git.URL = strings.Replace(f.gitURL, "://", "://user:secret@", 1)
	a.CredentialsSecret = f.job.Secret
	f.component("c").ReleaseVersion = "v0.0.3"
	slices.Reverse(f.job.Components)
	f.job.ImportTimeout = 0

	outcome := f.succeed()
	f.wantAllTags(stamp)
	tasktest.Equal(t, outcome.Timestamp, "2026-10-02-174500")
	tasktest.Equal(t, outcome.Tags[0], publish.Tag{
		Component: "a", Imagestream: sandbox.SampleStream.String(), Name: "0.0.1-0" + stamp, Image: pinned,
	})
	tag := f.Streams.Get(sandbox.SampleStream).Spec.Tags[0]
	tasktest.Equal(t, tag.From.Name, pinned)
	tasktest.Equal(t, nightly.OriginOf(tag.Annotations), nightly.Origin{
		Version: version.Release + "+devel",
		Release: "tenant/release", ReleaseUID: "first", Snapshot: "snap", Component: "a",
		Repository: f.gitURL, Revision: mainLine.Tip(),
	})
	tasktest.Contains(t, f.log.String(), "Published "+pinned)
	tasktest.Lacks(t, f.log.String(), "informational", "no room", "earlier run", "is taken", "cannot tell")
}

func TestRequiredFields(t *testing.T) {
	t.Parallel()
	_, err := publish.Job{}.Run(t.Context())
	tasktest.ErrorContains(t, err, "lacks required fields: CI, Registry, Release")
}

func TestRefusedBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	type component = *snapshot.Component
	// Each case spoils the last component, so the others would be out if it were found late.
	for code, cases := range map[reason.Code]map[string]func(*fixture, component){
		reason.NoComponents: {"none": func(f *fixture, _ component) { f.keep(0) }},
		reason.BadSettings: {
			"too few digits":  func(f *fixture, _ component) { f.job.Settings.CommitCountDigits = -1 },
			"too many digits": func(f *fixture, _ component) { f.job.Settings.CommitCountDigits = 11 },
			"a capital":       func(f *fixture, _ component) { f.job.Settings.Older = "Skip" },
		},
		reason.ProvenanceNotChecked: {"no verdict": func(f *fixture, _ component) { f.job.NeedsProvenance = true }},
		reason.BadMapping: {
			"no destination":          func(_ *fixture, c component) { c.Destination = "" },
			"a tag for a destination": func(_ *fixture, c component) { c.Destination = "a/b:c" },
		},
		reason.SharedStream: {"one version": func(_ *fixture, c component) { c.ReleaseVersion = "0.0.2" }},
		reason.BadVersion: {
			"not semver": func(_ *fixture, c component) { c.ReleaseVersion = "1.10" },
			"capitals":   func(_ *fixture, c component) { c.ReleaseVersion = "1.0.0-RC1" },
			"too long":   func(_ *fixture, c component) { c.ReleaseVersion = "1.0.0-" + strings.Repeat("a", 40) },
			"no source":  func(_ *fixture, c component) { c.ReleaseVersion, c.Source = "", snapshot.Source{} },
			"an unknown commit": func(_ *fixture, c component) {
				c.ReleaseVersion, c.Source.Git.Revision = "", strings.Repeat("1", 40)
			},
		},
		reason.BadImage: {
			"not pinned": func(f *fixture, c component) { c.ContainerImage = f.Registry.Host + "/tenant/c:latest" },
			"missing": func(f *fixture, c component) {
				c.ContainerImage = f.Registry.Host + "/tenant/c@sha256:" + strings.Repeat("0", 64)
			},
		},
		reason.SecretRefused: {"an old token": func(f *fixture, _ component) { f.job.CI = f.connect("old") }},
		reason.Forbidden: {"no create": func(f *fixture, _ component) {
			f.CI.Grant("tagger", sandbox.Rule("get", "image.openshift.io", "imagestreams"))
		}},
		reason.TagRefused: {
			"invalid":          func(f *fixture, _ component) { f.on(3, isDryRun, status(http.StatusUnprocessableEntity)) },
			"another registry": func(f *fixture, _ component) { f.Streams.AllowRegistries("registry.example.com") },
		},
		reason.NotOwnRun: {"finished": func(f *fixture, _ component) {
			f.gated().job.Release.Status.CompletionTime = new(metav1.Now())
		}},
		reason.StreamNotWatched: {
			"no stream": func(f *fixture, c component) {
				f.gated()
				c.Destination = "hypershift/typo"
			},
			"no config": func(f *fixture, _ component) { f.gated().Streams.Watch(sandbox.SampleStream, "") },
		},
	} {
		for name, spoil := range cases {
			t.Run(string(code)+": "+name, func(t *testing.T) {
				f := newFixture(t)
				spoil(f, f.component("c"))
				err := f.run()
				expect.Reason(t, err, code)
				tasktest.Lacks(t, err.Error(), "published anyway")
				f.wantTags()
			})
		}
	}
}

func TestAdviceDoesNotFail(t *testing.T) {
	t.Parallel()
	for warning, arrange := range map[string]func(*fixture){
		"or the repository does not exist": func(f *fixture) { f.Registry.RequireLogin("user", "secret") },
		"no release controller watches":    func(f *fixture) { f.component("b").Destination = "hypershift/typo" },
		"that field is informational":      func(f *fixture) { f.component("b").CredentialsSecret = "other" },

		"the image of a, b, c gives no changelog": func(*fixture) {},
		"the image of a gives a wrong changelog": func(f *fixture) {
			sample := sandbox.Sample{GitURL: f.gitURL}
			f.component("a").ContainerImage = sample.PushOperator(f.Registry, mainLine.Commits[3])
		},
	} {
		t.Run(warning, func(t *testing.T) {
			f := newFixture(t)
			arrange(f)
			tasktest.Equal(t, len(f.succeed().Tags), 3)
			tasktest.Contains(t, f.log.String(), warning)
		})
	}
}

func TestATestRunCannotPublishByAccident(t *testing.T) {
	f := newFixture(t).gated()
	f.job.Release.Status.Conditions = []metav1.Condition{{Type: "Released", Status: "False", Reason: "Failed"}}
	f.job.DryRun = true
	tasktest.Equal(t, len(f.succeed().Tags), 3)
	tasktest.Contains(t, f.log.String(), "would be refused unless force is set", "Dry run: would publish")

	f.job.DryRun = false
	f.job.Destination = "me/scratch"
	f.succeed()
	tasktest.Equal(t, len(f.Streams.Get(kube.Ref{Namespace: "me", Name: "scratch"}).Spec.Tags), 3)

	f.job.Destination = ""
	expect.Reason(t, f.run(), reason.NotOwnRun)
	f.wantTags()

	f.job.Force = true
	f.succeed()
	f.wantTags("0.0.1-0" + stamp)
}

// pushIndex stores an index with one entry for each platform. nil gives an entry without that field.
func (f *fixture) pushIndex(platforms ...*v1.Platform) string {
	var index v1.ImageIndex = empty.Index
	for _, platform := range platforms {
		image := sandbox.Image{Labels: map[string]string{"unique": rand.Text()}}.Build("linux/amd64")
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return f.Registry.PushBuilt("tenant/index", index)
}

func TestIndexEntryWithNoPlatform(t *testing.T) {
	t.Parallel()
	amd64 := &v1.Platform{OS: "linux", Architecture: "amd64"}
	attestation := &v1.Platform{OS: "unknown", Architecture: "unknown"}
	for name, c := range map[string]struct {
		platforms             []*v1.Platform
		reference, hideConfig bool
		refused               bool
	}{
		"beside a good entry":          {platforms: []*v1.Platform{amd64, nil}, refused: true},
		"alone":                        {platforms: []*v1.Platform{nil}, refused: true},
		"no architecture":              {platforms: []*v1.Platform{amd64, {OS: "linux"}}, refused: true},
		"no os":                        {platforms: []*v1.Platform{amd64, {Architecture: "arm64"}}, refused: true},
		"the good entry is unreadable": {platforms: []*v1.Platform{amd64, nil}, hideConfig: true, refused: true},
		"an attestation imports well":  {platforms: []*v1.Platform{amd64, attestation}},
		"a reference is not imported":  {platforms: []*v1.Platform{amd64, nil}, reference: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.component("c").ContainerImage = f.pushIndex(c.platforms...)
			f.job.Settings.Reference = c.reference
			f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
				if c.hideConfig && strings.Contains(r.URL.Path, "/blobs/") {
					w.WriteHeader(http.StatusForbidden)
				} else {
					next.ServeHTTP(w, r)
				}
			})
			if c.refused {
				expect.Reason(t, f.run(), reason.BadImage)
				f.wantTags()
			} else {
				f.succeed()
				f.wantAllTags(stamp)
			}
		})
	}
}

func TestLargeLastLayerIsNeitherFetchedNorJudged(t *testing.T) {
	f := newFixture(t).keep(1).gated()
	binary := make([]byte, 1100<<10)
	_, _ = rand.Read(binary)
	image := sandbox.Image{Layers: []map[string][]byte{{"usr/bin/operator": binary}}}.Build("linux/amd64")
	layer := tasktest.Must(image.Manifest()).Layers[0].Digest.String()
	f.component("a").ContainerImage = f.Registry.PushBuilt("tenant/a", image)
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		tasktest.Lacks(t, r.URL.Path, layer)
		next.ServeHTTP(w, r)
	})
	f.succeed()
	tasktest.Lacks(t, f.log.String(), "level=warning")
}

func TestStoppedRunWritesNothing(t *testing.T) {
	f := newFixture(t)
	ctx, stop := context.WithCancel(t.Context())
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "registry" {
			stop()
		}
		next.ServeHTTP(w, r)
	})
	_, err := f.job.Run(ctx)
	tasktest.Equal(t, errors.Is(err, context.Canceled), true)
	tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)
	tasktest.Lacks(t, f.log.String(), "cannot tell")
	f.wantTags()
}

func TestTimestampIsTheTimeOfTheRun(t *testing.T) {
	f := newFixture(t).keep(1)
	f.job.Now = nil
	began := time.Now().Truncate(time.Second)
	name, _ := nightly.Parse(f.succeed().Tags[0].Name)
	if name.Time.Before(began) || name.Time.After(time.Now()) {
		t.Errorf("a run that began at %s made %s", began, name)
	}
}
