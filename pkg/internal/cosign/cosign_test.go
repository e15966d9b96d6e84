package cosign_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/internal/cosign"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func Example() {
	_, err := cosign.ParseKeys([]string{"cosign.pub"})
	fmt.Println(err)
	// Output: public key 1 is not PEM: give the text of cosign.pub, with its line breaks
}

func TestWhatRealCosignSigns(t *testing.T) {
	program, s, dir := tasktest.Witness(t, "cosign"), tasktest.Sandbox(t), t.TempDir()
	// cosign is told to use no public service, and the proxy would stop it if it tried.
	nowhere := httptest.NewServer(http.NotFoundHandler())
	defer nowhere.Close()
	run := func(args ...string) {
		tasktest.Command(t, []string{"COSIGN_PASSWORD=", "HTTPS_PROXY=" + nowhere.URL, "HTTP_PROXY=" + nowhere.URL}, program, args...)
	}
	keys := map[string]cosign.Keys{}
	for _, key := range []string{"right", "wrong"} {
		run("generate-key-pair", "--output-key-prefix", filepath.Join(dir, key))
		keys[key] = tasktest.Must(cosign.ParseKeys([]string{string(tasktest.ReadFile(t, dir, key+".pub"))}))
	}
	client := tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))

	for _, bundle := range []bool{false, true} {
		t.Run(fmt.Sprint("bundle=", bundle), func(t *testing.T) {
			push := func(label string) name.Digest {
				return tasktest.Must(name.NewDigest(s.Registry.Push(fmt.Sprint("team/", bundle), sandbox.Image{
					Platforms: []string{"linux/amd64"}, Labels: map[string]string{"name": label},
				})))
			}
			signed := func(keys cosign.Keys, image name.Digest) bool {
				return tasktest.Must(keys.Signed(t.Context(), client, image))
			}
			flags := []string{"--yes", "--key", filepath.Join(dir, "right.key"), "--use-signing-config=false", "--tlog-upload=false", fmt.Sprint("--new-bundle-format=", bundle)}
			good, attested, other := push("good"), push("attested"), push("other")
			run(append([]string{"sign", good.Name()}, flags...)...)
			run(append([]string{"attest", attested.Name(), "--type=custom", "--predicate", s.WriteFile("predicate", []byte("{}"))}, flags...)...)

			tasktest.Equal(t, signed(slices.Concat(keys["wrong"], keys["right"]), good), true)
			tasktest.Equal(t, signed(keys["wrong"], good), false)
			tasktest.Equal(t, signed(keys["right"], attested), false)

			// The registry now answers for the other image with the good one's signatures.
			s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
				r.URL.Path = strings.Replace(r.URL.Path, other.DigestStr()[7:], good.DigestStr()[7:], 1)
				next.ServeHTTP(w, r)
			})
			tasktest.Equal(t, signed(keys["right"], other), false)
		})
	}
}
