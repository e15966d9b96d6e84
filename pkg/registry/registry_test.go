package registry_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func Example() {
	s := sandbox.Start(os.TempDir())
	defer s.Close()
	s.Registry.Push("team/operator:v1", sandbox.Image{})

	client, _ := registry.New(network.Policy{}, registry.Options{})
	for _, tag := range []string{"v1", "v2"} {
		ref, _ := registry.ParseReference(s.Registry.Host + "/team/operator:" + tag)
		_, err := client.Resolve(context.Background(), ref)
		fmt.Println(tag, "is missing:", errors.Is(err, registry.ErrNotFound))
	}
	// Output:
	// v1 is missing: false
	// v2 is missing: true
}

func resolve(t *testing.T, policy network.Policy, authFile, image string) error {
	client, err := registry.New(policy, registry.Options{AuthFile: authFile})
	if err == nil {
		_, err = client.Resolve(t.Context(), tasktest.Must(registry.ParseReference(image)))
	}
	return err
}

func TestCredentialsByLongestPath(t *testing.T) {
	s := tasktest.RealisticSandbox(t)
	image := s.Registry.Push("team/cpo", sandbox.Image{})
	s.Registry.RequireLogin("user", "right-secret")
	for name, c := range map[string]struct {
		entries   map[string]string
		complaint string
	}{
		"whole segments":  {entries: map[string]string{"R": "wrong", "R/team": "right", "R/team/cp": "wrong"}},
		"the repository":  {entries: map[string]string{"R/team": "wrong", "R/team/cpo": "right"}},
		"docker's prefix": {entries: map[string]string{"https://R/v1/": "right"}},
		"a sibling":       {entries: map[string]string{"R/other": "right"}, complaint: "no credentials for"},
		"refused":         {entries: map[string]string{"R/team": "wrong"}, complaint: `/team"`},
	} {
		t.Run(name, func(t *testing.T) {
			var entries []string
			for key, password := range c.entries {
				auth := base64.StdEncoding.EncodeToString([]byte("user:" + password + "-secret"))
				entries = append(entries, fmt.Sprintf(`%q: {"auth": %q}`, strings.Replace(key, "R", s.Registry.Host, 1), auth))
			}
			err := resolve(t, tasktest.Quick, s.WriteFile("auth.json", []byte("\ufeff"+`{"auths": {`+strings.Join(entries, ",\r\n")+`}}`)), image)
			if c.complaint == "" {
				tasktest.NoError(t, err)
				return
			}
			tasktest.ErrorContains(t, err, c.complaint)
			tasktest.Lacks(t, err.Error(), "-secret")
			tasktest.Equal(t, errors.Is(err, registry.ErrDenied), true)
		})
	}
}

func TestOutageIsNotMissing(t *testing.T) {
	s := tasktest.RealisticSandbox(t)
	image := s.Registry.Push("team/cpo", sandbox.Image{})
	s.Intercept(func(_ string, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusBadGateway)
	})
	if err := resolve(t, tasktest.Quick, "", image); !errors.Is(err, network.ErrUnavailable) || errors.Is(err, registry.ErrNotFound) {
		t.Errorf("got %v, want an outage", err)
	}
}

func TestTokenDoesNotFollowARedirect(t *testing.T) {
	s := tasktest.RealisticSandbox(t)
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
	err := resolve(t, tasktest.Quick, s.WriteFile("auth.json", sandbox.AuthFile(s.Registry.Host, "user", "secret")), image)
	if err == nil || !followed.Load() {
		t.Errorf("got %v, want the other server's answer", err)
	}
}
