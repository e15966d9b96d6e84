package cpo_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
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

func online(authFile string) cpo.Checker {
	return cpo.Checker{Registry: tasktest.Must(registry.New(tasktest.Quick, registry.Options{AuthFile: authFile}))}
}

func TestRegistryRules(t *testing.T) {
	s := tasktest.Sandbox(t)
	push := func(platforms ...string) string {
		return s.Registry.Push("team/cpo", sandbox.Image{Labels: sandbox.CPOImage("4.20").Labels, Platforms: platforms})
	}
	for image, want := range map[string]string{
		push("linux/arm64", "linux/amd64"):     "",
		push():                                 "missing-architecture",
		push("linux/amd64", "unknown/unknown"): "missing-architecture",
		push("linux/amd64", "windows/arm64"):   "missing-architecture",
		s.Registry.Host + "/team/cpo@sha256:" + strings.Repeat("0", 64): "image-missing",
	} {
		file := aws("4.20.1=" + image)
		checker := online("")
		fresh := brief(check(t, checker, file))
		checker.Base = []byte(images.Replace(file))
		if old := brief(check(t, checker, file)); want == "" {
			tasktest.Equal(t, fresh+old, "")
		} else {
			tasktest.Equal(t, [2]string{fresh, old}, [2]string{"5 error " + want + " 4.20.1", "5 warning " + want + " 4.20.1"})
		}
	}
	other := s.Registry.Push("team/other", sandbox.Image{Platforms: sandbox.CPOImage("").Platforms})
	tasktest.Equal(t, brief(check(t, online(""), aws("4.19.1="+push("linux/arm64", "linux/amd64"), "4.20.1="+other))),
		"5 warning wrong-minor 4.19.1; 6 warning not-a-cpo-image 4.20.1")
}

func publicKey() string {
	key := tasktest.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: tasktest.Must(x509.MarshalPKIXPublicKey(key.Public()))}))
}

func TestANewImageDoesNotSlipThrough(t *testing.T) {
	s := tasktest.Sandbox(t)
	file := aws("4.20.1=" + s.Registry.Push("team/cpo", sandbox.CPOImage("4.20")))
	signed := online("")
	signed.Policy.PublicKeys = []string{publicKey()}
	tasktest.Equal(t, brief(check(t, signed, file)), "5 error unsigned 4.20.1")

	s.Registry.RequireLogin("user", "secret")
	anonymous := online("")
	tasktest.Equal(t, brief(check(t, anonymous, file)), "5 warning unverified 4.20.1")
	tasktest.Equal(t, brief(check(t, signed, file)), "5 error unverified 4.20.1")

	s.Close()
	down := online("")
	down.Base = []byte{}
	err := check(t, down, file).Err("file")
	tasktest.ErrorContains(t, err, "error unverified")
	tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)
}

func TestOneInspectionForEachImage(t *testing.T) {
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
	tasktest.Equal(t, asked, []string{"/v2", "/", "/v2/team/cpo/manifests", "/v2/team/cpo/manifests", "/v2/team/cpo/blobs"})
}
