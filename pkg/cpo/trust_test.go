package cpo_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var signingKey = tasktest.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))

// withKey returns an online checker that wants a signature by signingKey.
func withKey(settings ...string) cpo.Checker {
	block := &pem.Block{Type: "PUBLIC KEY", Bytes: tasktest.Must(x509.MarshalPKIXPublicKey(signingKey.Public()))}
	checker := online()
	checker.Policy = cpo.Policy{PublicKeys: []string{string(pem.EncodeToMemory(block))}, Rules: rules(settings...)}
	return checker
}

// pushSigned pushes a good image as team/cpo:fix, with a signature in cosign's tag form, and returns it by digest.
func pushSigned(s *sandbox.Sandbox) string {
	image := s.Registry.Push("team/cpo:fix", sandbox.CPOImage("4.20"))
	_, hex, _ := strings.Cut(image, "@sha256:")
	payload := fmt.Appendf(nil, `{"critical": {"type": "cosign container image signature",
		"image": {"docker-manifest-digest": "sha256:%s"}}}`, hex)
	sum := sha256.Sum256(payload)
	signature := tasktest.Must(ecdsa.SignASN1(rand.Reader, signingKey, sum[:]))
	s.Registry.PushBuilt("team/cpo:sha256-"+hex+".sig", tasktest.Must(mutate.Append(empty.Image, mutate.Addendum{
		Layer:       static.NewLayer(payload, "application/vnd.dev.cosign.simplesigning.v1+json"),
		Annotations: map[string]string{"dev.cosignproject.cosign/signature": base64.StdEncoding.EncodeToString(signature)},
	})))
	return image
}

func oldFormat(image string) string {
	return fmt.Sprintf("overrides:\n- {version: 4.18.1, cpoImage: %q}", image)
}

func TestASignedImagePasses(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	image := pushSigned(s)
	checker := withKey("old-format=off", "tag-not-digest=off")
	byTag := s.Registry.Host + "/team/cpo:fix"
	for _, file := range []string{aws("4.20.1=" + image), aws("4.20.1=" + byTag), oldFormat(image)} {
		tasktest.Equal(t, brief(check(t, checker, file)), "")
	}
}

func TestAMissingImageIsUnsignedToo(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	for _, version := range []string{":not-yet", "@sha256:" + strings.Repeat("0", 64)} {
		file := aws("4.20.1=" + s.Registry.Host + "/team/cpo" + version)
		checker := withKey("tag-not-digest=off")
		tasktest.Equal(t, brief(check(t, checker, file)), "5 error image-missing 4.20.1; 5 error unsigned 4.20.1")

		const asOld = "5 error unsigned 4.20.1; 5 warning image-missing 4.20.1"
		report, err := cpo.SnapshotCheck{Checker: checker}.Run(t.Context(), built(t, s, images.Replace(file)))
		expect.Reason(t, err, reason.BadOverrides, "error unsigned")
		tasktest.Equal(t, brief(report), asOld)

		checker.Base = []byte(file)
		tasktest.Equal(t, brief(check(t, checker, file)), asOld)
	}
}

func TestNoOtherRuleLetsAnUnsignedImageThrough(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	unsigned := s.Registry.Push("team/cpo", sandbox.CPOImage("4.20"))
	noPlatform := s.Registry.Push("team/cpo", sandbox.Image{Platforms: []string{"unknown/unknown"}})
	checker := withKey("old-format=off", "bad-version=off", "bad-image=off", "unreadable=off", "not-a-cpo-image=off")
	for _, c := range []struct{ file, want string }{
		{aws("4.20.1=" + unsigned), "5 error unsigned 4.20.1"},
		{aws("4.20.1=" + noPlatform), "5 error missing-architecture 4.20.1; 5 error unsigned 4.20.1"},
		{aws("4.20.1-multi=" + unsigned), "5 error unsigned 4.20.1-multi"},
		{aws("4.20.1=cpo:fix"), "5 error unsigned 4.20.1"},
		{oldFormat(unsigned), "2 error unsigned 4.18.1"},
		{aws("4.20.1="+unsigned) + strings.Repeat("#", 5<<20), "1 error unverified"},
	} {
		tasktest.Equal(t, brief(check(t, checker, c.file)), c.want)
	}
	tasktest.Equal(t, brief(check(t, withKey(), "[")), "1 error unreadable")
	checker.Policy.PublicKeys = nil
	tasktest.Equal(t, brief(check(t, checker, "[")), "")
}

func TestASignatureThatWasNotSeenIsAnError(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	file := aws("4.20.1=" + pushSigned(s))
	const want = "5 error unverified 4.20.1"

	offline := withKey()
	offline.Registry = nil
	tasktest.Equal(t, brief(check(t, offline, file)), want)

	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, ".sig") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
	tasktest.Equal(t, brief(check(t, withKey(), file)), want)

	s.Registry.RequireLogin("user", "secret")
	tasktest.Equal(t, brief(check(t, withKey(), file)), want)
}
