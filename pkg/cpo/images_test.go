package cpo_test

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func online(authFiles ...string) cpo.Checker {
	return cpo.Checker{Registry: tasktest.Must(registry.New(tasktest.Quick, registry.Options{AuthFiles: authFiles}))}
}

func TestAFlawedImageIsAnErrorUnlessTheBaseHadIt(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	push := func(platforms ...string) string {
		return s.Registry.Push("team/cpo", sandbox.Image{Labels: sandbox.CPOImage("4.20").Labels, Platforms: platforms})
	}
	for _, c := range []struct{ image, rule string }{
		{push(), "missing-architecture"},
		{push("linux/amd64", "unknown/unknown"), "missing-architecture"},
		{push("linux/amd64", "windows/arm64"), "missing-architecture"},
		{s.Registry.Host + "/team/cpo@sha256:" + strings.Repeat("0", 64), "image-missing"},
	} {
		file := aws("4.20.1=" + c.image)
		checker := online()
		tasktest.Equal(t, brief(check(t, checker, file)), "5 error "+c.rule+" 4.20.1")
		checker.Base = []byte(images.Replace(file))
		tasktest.Equal(t, brief(check(t, checker, file)), "5 warning "+c.rule+" 4.20.1")
	}
}

func TestWhatAnImageHolds(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	good := s.Registry.Push("team/cpo", sandbox.CPOImage("4.20"))
	unlabelled := s.Registry.Push("team/other", sandbox.Image{Platforms: sandbox.CPOImage("").Platforms})
	onlyAttestations := s.Registry.Push("team/empty", sandbox.Image{Platforms: []string{"unknown/unknown"}})
	checker := online()
	checker.Policy.Architectures = []string{"x86_64", "linux/aarch64"}
	for _, c := range []struct{ entry, want string }{
		{"4.20.1=" + good, ""},
		{"4.19.1=" + good, "5 warning wrong-minor 4.19.1"},
		{"4.20.1=" + unlabelled, "5 warning not-a-cpo-image 4.20.1"},
		{"4.20.1=" + onlyAttestations, "5 error missing-architecture 4.20.1; 5 warning not-a-cpo-image 4.20.1"},
	} {
		tasktest.Equal(t, brief(check(t, checker, aws(c.entry))), c.want)
	}
}

func TestANewImageDoesNotSlipThrough(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	file := aws("4.20.1=" + s.Registry.Push("team/cpo", sandbox.CPOImage("4.20")))
	s.Registry.RequireLogin("user", "secret")
	checker := online()
	tasktest.Equal(t, brief(check(t, checker, file)), "5 warning unverified 4.20.1")
	checker.Base = []byte(file)
	tasktest.Equal(t, brief(check(t, checker, file)), "5 warning unverified 4.20.1")
	checker.Base = []byte{}
	tasktest.ErrorContains(t, check(t, checker, file).Err("file"), "error unverified")
}

func TestAnOutageIsNamedOnlyIfNothingElseBlocks(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		sandbox.ServerError.Inflict(w, r, next)
	})
	checker := online()
	checker.Base = []byte{}
	entry := "4.20.1=" + s.Registry.Host + "/team/cpo:fix"

	err := check(t, checker, aws(entry)).Err("file")
	tasktest.ErrorContains(t, err, "error unverified", "try again")
	tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)

	withoutBase := check(t, online(), aws(entry)).Err("file")
	tasktest.Equal(t, errors.Is(withoutBase, network.ErrUnavailable), true)

	err = check(t, checker, aws(entry, "4.20.2=")).Err("file")
	tasktest.ErrorContains(t, err, "2 blocking findings", "error bad-image")
	tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), false)
}

func TestARefusalHasTwoCauses(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	// Quay answers 401 for a repository that does not exist.
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/misspelt/") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
	report := check(t, online(), aws("4.20.1="+s.Registry.Host+"/team/misspelt@sha256:"+strings.Repeat("0", 64)))
	tasktest.Contains(t, report.Findings[0].Message, "either its repository does not exist", "give credentials")
}

func TestOneInspectionForEachImage(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	image := s.Registry.Push("team/cpo", sandbox.CPOImage("4.20"))
	s.Registry.RequireLogin("user", "secret")
	var entries, asked []string
	for patch := range 120 {
		entries = append(entries, fmt.Sprintf("4.20.%d=%s", patch, image))
	}
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		asked = append(asked, path.Dir(r.URL.Path))
		next.ServeHTTP(w, r)
	})
	checker := online(s.WriteFile("auth", sandbox.AuthFile(s.Registry.Host, "user", "secret")))
	tasktest.Equal(t, brief(check(t, checker, aws(entries...)+platform("azure", "latest: $R:4.20.1", entries...))), "")
	want := []string{"/v2", "/", "/v2/team/cpo/manifests", "/v2/team/cpo/manifests", "/v2/team/cpo/blobs"}
	tasktest.Equal(t, asked, want)
}
