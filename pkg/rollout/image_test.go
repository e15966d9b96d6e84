package rollout_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

var twoPlatforms = []string{"linux/amd64", "linux/arm64"}

func newRegistry(t *testing.T) (*sandbox.Sandbox, *registry.Client) {
	t.Parallel()
	return tasktest.Sandbox(t), tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
}

// handlePath puts h in front of each request whose path has the text.
func handlePath(s *sandbox.Sandbox, text string, h handler) {
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, text) {
			h(w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// inLayer is only text in an image, which is read back.
var inLayer = nightly.Source{Repository: "https://git.invalid/openshift/hypershift", Commit: strings.Repeat("a", 40)}

// pushOperator stores an image whose last layer names source, beside a binary of that size. It returns the image and
// the digest of that layer.
func pushOperator(
	s *sandbox.Sandbox, source nightly.Source, size int, labels map[string]string,
) (spec, layer string) {
	binary := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(binary) // Random bytes cannot be compressed.
	references := tasktest.Must(changelog.References("operator", s.Registry.Host+"/operator:1", source, time.Now()))
	image := sandbox.Image{
		Labels: labels, Layers: []map[string][]byte{{"operator": binary, nightly.ReferencesPath: references}},
	}
	built := image.Build("linux/amd64")
	return s.Registry.PushBuilt("team/operator", built), tasktest.Must(built.Manifest()).Layers[0].Digest.String()
}

func TestPin(t *testing.T) {
	s, images := newRegistry(t)
	pinned := s.Registry.Push("team/operator:v1", sandbox.Image{Platforms: twoPlatforms})
	repository, digest, _ := strings.Cut(pinned, "@")
	for spec, tag := range map[string]string{repository + ":v1": "v1", pinned: "", repository + ":v0@" + digest: "v0"} {
		log, logged := tasktest.Log()
		image := tasktest.Must(rollout.Pinner{Registry: images, Log: log}.Pin(t.Context(), spec))
		tasktest.Equal(t, image, rollout.Image{Repository: repository, Digest: digest, Tag: tag})
		tasktest.Equal(t, logged.String(), "")
	}

	log, logged := tasktest.Log()
	single := s.Registry.Push("team/operator", sandbox.Image{})
	tasktest.Must(rollout.Pinner{Registry: images, Log: log}.Pin(t.Context(), single))
	tasktest.Contains(t, logged.String(), "is for linux/amd64 alone")
}

func TestPinRefusals(t *testing.T) {
	s, images := newRegistry(t)
	repository := s.Registry.Host + "/team/operator"
	s.Registry.Push("team/operator:v1", sandbox.Image{})
	pin := func(spec string) error {
		_, err := rollout.Pinner{Registry: images}.Pin(t.Context(), spec)
		return err
	}
	tasktest.ErrorContains(t, pin(repository+":not a tag"), "not a tag")
	expect.Is(t, pin(repository+":v2"), registry.ErrNotFound, repository+":v2")
	expect.Is(t, pin(repository+"@"+imageA.Digest), registry.ErrNotFound, imageA.Digest)

	_, err := rollout.Pinner{}.Pin(t.Context(), repository+":v1")
	tasktest.ErrorContains(t, err, "rollout.Pinner", "Registry")
	_, err = rollout.Pinner{Registry: images}.PinNightly(t.Context(), nil, stream.Latest)
	expect.Reason(t, err, reason.Usage)
}

func TestOnlyADigestIsTakenUnseen(t *testing.T) {
	s, images := newRegistry(t)
	pinned := s.Registry.Push("team/operator:v1", sandbox.Image{})
	handlePath(s, "/manifests/", answerWith(http.StatusForbidden))
	log, logged := tasktest.Log()
	image := tasktest.Must(rollout.Pinner{Registry: images, Log: log}.Pin(t.Context(), pinned))
	tasktest.Equal(t, image.String(), pinned)
	tasktest.Contains(t, logged.String(), "cannot tell whether "+pinned+" exists")

	_, err := rollout.Pinner{Registry: images, Log: log}.Pin(t.Context(), image.Repository+":v1")
	tasktest.ErrorContains(t, err, image.Repository+":v1")
}

func TestStoppedPinFails(t *testing.T) {
	for _, during := range []string{"manifest", "layer"} {
		t.Run(during, func(t *testing.T) {
			s, images := newRegistry(t)
			spec, path := pushOperator(s, inLayer, 0, nil)
			if during == "manifest" {
				path = "/manifests/"
			}
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			handlePath(s, path, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				stop()
				sandbox.Hang.Inflict(w, r, next)
			})
			_, err := rollout.Pinner{Registry: images}.Pin(ctx, spec)
			wantOutage(t, err, "canceled")
		})
	}
}

func TestLastLayerIsFetchedOnlyIfItIsSmallOrNeeded(t *testing.T) {
	const large = 1<<20 + 1
	merged := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{}))
	inLabel := nightly.Source{Commit: strings.Repeat("b", 40)}
	inTag := nightly.Source{Repository: merged.Dir, Commit: merged.Tip()}
	for name, c := range map[string]struct {
		size   int
		label  string
		tag    nightly.Source
		pinner rollout.Pinner
		want   nightly.Source
	}{
		"small":                   {label: inLabel.Commit, want: inLayer},
		"small, and not wanted":   {label: inLabel.Commit, pinner: rollout.Pinner{NoLayers: true}, want: inLabel},
		"small, and the tag says": {tag: inTag, want: inTag},
		"large, and needed":       {size: large, want: inLayer},
		"large, and a short id":   {size: large, label: inLabel.Commit[:7], want: inLayer},
		"large, and a label says": {size: large, label: inLabel.Commit, want: inLabel},
		"large, and the tag says": {size: large, tag: inTag, want: inTag},
		"large, and known":        {size: large, pinner: rollout.Pinner{CommitKnown: true}},
		"large, and not wanted":   {size: large, pinner: rollout.Pinner{NoLayers: true}},
	} {
		t.Run(name, func(t *testing.T) {
			s, images := newRegistry(t)
			spec, layer := pushOperator(s, inLayer, c.size, map[string]string{"vcs-ref": c.label})
			var fetched atomic.Bool
			handlePath(s, layer, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				fetched.Store(true)
				next.ServeHTTP(w, r)
			})
			origin := nightly.Origin{Repository: c.tag.Repository, Revision: c.tag.Commit}
			nightlies := &stream.Stream{Nightlies: []stream.Nightly{
				{Tag: "nightly", State: stream.Accepted, Image: spec, Annotations: origin.Annotations()},
			}}
			c.pinner.Registry = images
			c.pinner.Merged.Git.AllowLocal = true
			var image rollout.Image
			if c.tag == inTag {
				image = tasktest.Must(c.pinner.PinNightly(t.Context(), nightlies, "nightly"))
			} else {
				image = tasktest.Must(c.pinner.Pin(t.Context(), spec))
			}
			tasktest.Equal(t, image.Source, c.want)
			tasktest.Equal(t, fetched.Load(), c.want == inLayer)
		})
	}
}

func TestImageThatNamesNoSourceKeepsItsLabels(t *testing.T) {
	s, images := newRegistry(t)
	spec := s.Registry.Push("team/operator", sandbox.Image{Labels: map[string]string{"vcs-ref": "abc1234"}})
	image := tasktest.Must(rollout.Pinner{Registry: images}.Pin(t.Context(), spec))
	tasktest.Equal(t, image.Source, nightly.Source{Commit: "abc1234"})
}

func TestPinNightly(t *testing.T) {
	s, images := newRegistry(t)
	repository, digest, _ := strings.Cut(s.Registry.Push("team/operator:v1", sandbox.Image{}), "@")
	nightlies := &stream.Stream{Nightlies: []stream.Nightly{
		{Tag: "rejected", State: stream.Rejected, Image: repository + ":v1"},
		{Tag: "accepted", State: stream.Accepted, Image: repository + ":v1"},
		{Tag: "deleted", State: stream.Accepted, Image: repository + "@" + imageA.Digest},
	}}
	merged := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{}))
	source := nightly.Source{Repository: s.Git.Serve("operator", merged.Dir, sandbox.GitOptions{}), Commit: merged.Tip()}
	origin := nightly.Origin{Repository: source.Repository, Revision: source.Commit}
	for i := range nightlies.Nightlies {
		nightlies.Nightlies[i].Annotations = origin.Annotations()
	}
	image := tasktest.Must(rollout.Pinner{Registry: images}.PinNightly(t.Context(), nightlies, stream.Latest))
	tasktest.Equal(t, image, rollout.Image{Repository: repository, Digest: digest, Nightly: "accepted", Source: source})
	for tag, want := range map[string]error{"rejected": stream.ErrRejected, "deleted": registry.ErrNotFound} {
		_, err := rollout.Pinner{Registry: images}.PinNightly(t.Context(), nightlies, tag)
		expect.Is(t, err, want)
	}
}
