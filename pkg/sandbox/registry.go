package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Registry is an in-memory container registry.
type Registry struct {
	// Host is the name that its images go by.
	Host string

	storage http.Handler
	login   atomic.Pointer[login]
}

type login struct{ user, password, token string }

// NewRegistry returns an empty registry, as a handler. Start gives you one that listens.
func NewRegistry() *Registry {
	silent := registry.Logger(log.New(io.Discard, "", 0))
	return &Registry{storage: registry.New(silent, registry.WithReferrersSupport(true))}
}

// RequireLogin makes the registry want a bearer token, which it gives for this user and password, as Quay does.
func (g *Registry) RequireLogin(user, password string) {
	g.login.Store(&login{user, password, "sandbox-registry-token-" + rand.Text()})
}

// AuthFile returns a Docker config with one entry: the host, or a path on it.
func AuthFile(entry, user, password string) []byte {
	return fmt.Appendf(nil, `{"auths": {%q: {"username": %q, "password": %q}}}`, entry, user, password)
}

func (g *Registry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	login := g.login.Load()
	user, password, _ := r.BasicAuth()
	switch {
	case login == nil || r.Header.Get("Authorization") == "Bearer "+login.token:
		g.storage.ServeHTTP(w, r)
	case r.URL.Path == "/token" && user == login.user && password == login.password:
		fmt.Fprintf(w, `{"token": %q}`, login.token)
	default:
		scheme := "http"
		if r.TLS != nil {
			scheme = "https"
		}
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s://%s/token",service="sandbox"`, scheme, r.Host))
		const refusal = `{"errors": [{"code": "UNAUTHORIZED", "message": "authentication required"}]}`
		http.Error(w, refusal, http.StatusUnauthorized)
	}
}

// Image describes a small image.
type Image struct {
	// Platforms, such as linux/arm64, make it an index. Without any it is a plain image for linux/amd64.
	// An empty one gives an entry whose platform is empty.
	Platforms []string
	Created   time.Time
	Labels    map[string]string
	Env       []string
	// Entrypoint is that of HyperShift's operator, unless it is set.
	Entrypoint  string
	Annotations map[string]string
	// Layers map paths to contents.
	Layers []map[string][]byte
	// ConfigType, if set, makes it some other kind of artifact.
	ConfigType string
}

// Build returns the image for one platform.
func (i Image) Build(platform string) v1.Image {
	os, architecture, _ := strings.Cut(platform, "/")
	image := mutate.MediaType(empty.Image, types.OCIManifestSchema1)
	image = value(mutate.ConfigFile(image, &v1.ConfigFile{
		OS: os, Architecture: architecture, Created: v1.Time{Time: i.Created}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Labels: i.Labels, Env: i.Env, Entrypoint: []string{cmp.Or(i.Entrypoint, "/usr/bin/hypershift")}},
	}))
	for _, files := range i.Layers {
		image = value(mutate.Append(image, mutate.Addendum{Layer: layerOf(files), MediaType: types.OCILayer}))
	}
	image = mutate.ConfigMediaType(image, cmp.Or(types.MediaType(i.ConfigType), types.OCIConfigJSON))
	return mutate.Annotations(image, i.Annotations).(v1.Image)
}

// Push stores an image under "repository" or "repository:tag", and returns its full reference by digest.
func (g *Registry) Push(repository string, image Image) string {
	if len(image.Platforms) == 0 {
		return g.PushBuilt(repository, image.Build("linux/amd64"))
	}
	var index v1.ImageIndex = empty.Index
	for _, platform := range image.Platforms {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image.Build(platform), Descriptor: v1.Descriptor{Platform: value(v1.ParsePlatform(platform))},
		})
	}
	return g.PushBuilt(repository, index)
}

// PushBuilt is Push for any image or index. It goes straight to storage, past the login and any interceptor.
func (g *Registry) PushBuilt(repository string, content remote.Taggable) string {
	tag := value(name.NewTag(g.Host + "/" + repository))
	must(remote.Push(tag, content, remote.WithTransport(direct{g.storage})))
	return tag.Context().Digest(value(partial.Digest(content)).String()).Name()
}

// lacksPlatform reports whether image is an index in this registry, and has an entry that names no platform.
func (g *Registry) lacksPlatform(image string) bool {
	ref, err := name.ParseReference(image)
	if err != nil || ref.Context().RegistryStr() != g.Host {
		return false
	}
	answer := httptest.NewRecorder()
	path := "/v2/" + ref.Context().RepositoryStr() + "/manifests/" + ref.Identifier()
	g.storage.ServeHTTP(answer, httptest.NewRequestWithContext(context.Background(), http.MethodGet, path, nil))
	index, err := v1.ParseIndexManifest(answer.Body)
	return err == nil && slices.ContainsFunc(index.Manifests, func(entry v1.Descriptor) bool {
		return entry.Platform == nil || entry.Platform.OS == "" || entry.Platform.Architecture == ""
	})
}
