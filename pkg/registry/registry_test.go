package registry_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// impatient is for a test of an outage: all the retries of a request take 150 ms.
var impatient = network.Policy{Timeout: 500 * time.Millisecond}

func newClient(policy network.Policy, options registry.Options) *registry.Client {
	return tasktest.Must(registry.New(policy, options))
}

func resolve(ctx context.Context, client *registry.Client, image string) error {
	_, err := client.Resolve(ctx, tasktest.Must(registry.ParseReference(image)))
	return err
}

// fail answers the first n requests whose path ends so with a status. It returns the count of all such requests.
func fail(s *sandbox.Sandbox, n int32, pathEnd string, status int) *atomic.Int32 {
	requests := new(atomic.Int32)
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, pathEnd) && requests.Add(1) <= n {
			w.WriteHeader(status)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	return requests
}

func TestParseReference(t *testing.T) {
	t.Parallel()
	for image, full := range map[string]bool{
		"registry.example.com/operator:v1": true,
		"localhost/team/operator:v1":       true,
		"team/operator:v1":                 false,
		"registry.example.com/operator":    false,
	} {
		if _, err := registry.ParseReference(image); (err == nil) != full {
			t.Errorf("%s: got %v", image, err)
		}
	}
}

func TestClientOutlivesAFault(t *testing.T) {
	t.Parallel()
	for step, pathEnd := range map[string]string{"ping": "/v2/", "login": "/token", "manifest": "/manifests/v1"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			s := tasktest.Sandbox(t)
			s.Registry.Push("team/cpo:v1", sandbox.Image{})
			s.Registry.RequireLogin("user", "secret")
			image := s.Registry.Host + "/team/cpo:v1"
			authFile := s.WriteFile("auth.json", sandbox.AuthFile(s.Registry.Host, "user", "secret"))
			options := registry.Options{AuthFiles: []string{authFile}}

			fail(s, 1, pathEnd, http.StatusBadGateway)
			tasktest.NoError(t, resolve(t.Context(), newClient(impatient, options), image))

			client := newClient(impatient, options)
			fail(s, 100, pathEnd, http.StatusBadGateway)
			err := resolve(t.Context(), client, image)
			if !errors.Is(err, network.ErrUnavailable) || errors.Is(err, registry.ErrNotFound) {
				t.Errorf("got %v, want an outage", err)
			}
			s.Intercept(nil)
			tasktest.NoError(t, resolve(t.Context(), client, image))
		})
	}
}

func TestRegistryThatIsDownCostsOneRoundOfRetries(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	client := newClient(impatient, registry.Options{})
	pings := fail(s, 100, "/v2/", http.StatusBadGateway)
	for i := range 3 {
		err := resolve(t.Context(), client, fmt.Sprintf("%s/repository-%d:v1", s.Registry.Host, i))
		tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)
	}
	if pings.Load() > 6+1+1 {
		t.Errorf("got %d pings, want six for the first image and one for each other", pings.Load())
	}
}

func TestOnePingServesEveryRepository(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	client := newClient(network.Policy{}, registry.Options{})
	pings := fail(s, 0, "/v2/", 0)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			err := resolve(t.Context(), client, fmt.Sprintf("%s/repository-%d:v1", s.Registry.Host, i))
			tasktest.Equal(t, errors.Is(err, registry.ErrNotFound), true)
		})
	}
	group.Wait()
	tasktest.Equal(t, pings.Load(), 1)
}

func TestCallerThatIsStoppedHarmsNoOther(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	image := s.Registry.Push("team/cpo", sandbox.Image{})
	client := newClient(network.Policy{}, registry.Options{})
	ctx, stop := context.WithCancel(t.Context())
	other := make(chan error)
	var pings atomic.Int32
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if pings.Add(1) > 1 {
			next.ServeHTTP(w, r)
			return
		}
		go func() { other <- resolve(t.Context(), client, image) }()
		stop()
		sandbox.Hang.Inflict(w, r, next)
	})
	expect.Is(t, resolve(ctx, client, image), context.Canceled)
	tasktest.NoError(t, <-other)
}

func TestRefusalNamesBothCauses(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	s.Registry.RequireLogin("user", "secret")
	authFile := s.WriteFile("auth.json", sandbox.AuthFile(s.Registry.Host, "user", "secret"))
	// Quay gives anyone a token, and then refuses a repository that does not exist.
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/token" {
			fmt.Fprint(w, `{"token": "for-no-repository"}`)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	repository := tasktest.Must(name.NewRepository(s.Registry.Host + "/team/typo"))
	for cause, options := range map[string]registry.Options{
		"there are no credentials for": {},
		"refused the credentials":      {AuthFiles: []string{authFile}},
	} {
		client := newClient(tasktest.Quick, options)
		_, listing := client.Tags(t.Context(), repository)
		for _, err := range []error{listing, resolve(t.Context(), client, repository.Name()+":v1")} {
			expect.Is(t, err, registry.ErrDenied, cause)
			tasktest.Equal(t, errors.Is(err, registry.ErrDenied), true)
			tasktest.Equal(t, errors.Is(err, registry.ErrNotFound), false)
		}
	}
}

func TestMissingTokenServerIsNoMissingImage(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	image := s.Registry.Push("team/cpo", sandbox.Image{})
	s.Registry.RequireLogin("user", "secret")
	fail(s, 100, "/token", http.StatusNotFound)
	err := resolve(t.Context(), newClient(tasktest.Quick, registry.Options{}), image)
	expect.Reason(t, err, reason.RequestFailed, "404")
	tasktest.Equal(t, errors.Is(err, registry.ErrNotFound), false)
}

func TestTokenDoesNotFollowARedirect(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	image := s.Registry.Push("team/cpo", sandbox.Image{})
	s.Registry.RequireLogin("user", "secret")
	var followed atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		followed.Store(true)
		tasktest.Equal(t, r.Header.Get("Authorization"), "")
		http.NotFound(w, r)
	}))
	defer other.Close()
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/manifests/") {
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	authFile := s.WriteFile("auth.json", sandbox.AuthFile(s.Registry.Host, "user", "secret"))
	options := registry.Options{AuthFiles: []string{authFile}}
	err := resolve(t.Context(), newClient(tasktest.Quick, options), image)
	if err == nil || !followed.Load() {
		t.Errorf("got %v, want the other server's answer", err)
	}
}

func TestInspectIndex(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	client := newClient(tasktest.Quick, registry.Options{})
	inspect := func(platforms ...string) (*registry.Image, error) {
		image := s.Registry.Push("team/cpo", sandbox.Image{Platforms: platforms, Labels: map[string]string{"a": "b"}})
		return client.Inspect(t.Context(), tasktest.Must(registry.ParseReference(image)))
	}
	image := tasktest.Must(inspect("linux/s390x", "unknown/unknown", "", "linux/amd64"))
	tasktest.Equal(t, image.Platforms, []string{"linux/amd64", "linux/s390x"})
	tasktest.Equal(t, len(image.WithoutPlatform), 1)
	tasktest.Equal(t, image.Labels, map[string]string{"a": "b"})

	image, err := inspect("")
	tasktest.Equal(t, errors.Is(err, registry.ErrNoPlatform), true)
	tasktest.Equal(t, len(image.WithoutPlatform), 1)
}

func TestConfigOverTheLimit(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	image := s.Registry.Push("team/cpo", sandbox.Image{Env: []string{strings.Repeat("x", 4<<20)}})
	client := newClient(network.Policy{}, registry.Options{})
	_, err := client.Inspect(t.Context(), tasktest.Must(registry.ParseReference(image)))
	expect.Reason(t, err, reason.RequestFailed, "4 MiB")
}
