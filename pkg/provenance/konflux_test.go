package provenance

import (
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/nightshift/nightshift/pkg/internal/cosign"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// The real attestations name a real registry and a real forge. So they are fetched from the sandbox, and held against
// a claim that has the real names; git is not asked.
func TestRealKonfluxBuilds(t *testing.T) {
	read := func(file string) []byte { return tasktest.ReadFile(t, tasktest.PublicData(t, "chains/"+file)) }
	const digest = "@sha256:7230c21e155f187a4cd8b10f2b38d3879e63febf94e5cb27ec4fb2095ff17f1a"
	s := tasktest.Sandbox(t)
	attach := func(suffix string, mediaType types.MediaType, signature string, files ...string) {
		manifest := mutate.MediaType(empty.Image, types.OCIManifestSchema1)
		for _, file := range files {
			manifest = tasktest.Must(mutate.Append(manifest, mutate.Addendum{
				Layer:       static.NewLayer(read(file), mediaType),
				Annotations: map[string]string{"dev.cosignproject.cosign/signature": signature},
			}))
		}
		s.Registry.PushBuilt("golden:"+strings.Replace(digest, "@sha256:", "sha256-", 1)+suffix, manifest)
	}
	attach(".sig", "application/vnd.dev.cosign.simplesigning.v1+json",
		string(read("golden-2025-02.sig.base64")), "golden-2025-02.sig.payload.json")
	attach(".att", "application/vnd.dsse.envelope.v1+json", "",
		"golden-2025-02.att.dsse.json", "golden-2024-10.att.dsse.json")

	v := verifier{
		keys:     tasktest.Must(cosign.ParseKeys([]string{string(read("konflux-2025.pub"))})),
		registry: tasktest.Must(registry.New(tasktest.Quick, registry.Options{})),
	}
	good := claim{
		Build: Build{
			Image:      "quay.io/redhat-user-workloads/rhtap-contract-tenant/golden-container/golden-container",
			Repository: "https://github.com/enterprise-contract/golden-container", Refs: []string{"main"},
		},
		image:  tasktest.Must(name.NewDigest(s.Registry.Host + "/golden" + digest)),
		commit: "d11c0ada39f18f631ff4f54beafa72a9b62dcd7c",
	}
	tasktest.NoError(t, v.checkSignature(t.Context(), good))
	tasktest.NoError(t, v.checkAttestations(t.Context(), good))

	// The earlier build's attestation verifies and has this commit, but is of another image.
	earlier := good
	earlier.commit = "06be49ec45e08c19d03baea4f4476921789a5c2a"
	expect.Reason(t, v.checkAttestations(t.Context(), earlier), reason.Provenance, "rule source", good.commit)
	ofRelease := good
	ofRelease.Refs = []string{"release-*"}
	expect.Reason(t, v.checkAttestations(t.Context(), ofRelease), reason.Provenance, "rule ref", "refs/heads/main")
}
