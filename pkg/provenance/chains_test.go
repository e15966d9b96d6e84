package provenance_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func manifestOf(mediaType types.MediaType, content []byte, signature string) v1.Image {
	return tasktest.Must(mutate.Append(mutate.MediaType(empty.Image, types.OCIManifestSchema1), mutate.Addendum{
		Layer:       static.NewLayer(content, mediaType),
		Annotations: map[string]string{"dev.cosignproject.cosign/signature": signature},
	}))
}

// Chains' bundle has the tag form's payload and signature in an envelope.
func TestTheSignatureBundleOfChains(t *testing.T) {
	f := newFixture(t)
	f.finish()
	tag := tagOf(f.run.Image, ".sig")
	signature := tasktest.Must(remote.Image(tag))
	payload := tasktest.Must(io.ReadAll(tasktest.Must(tasktest.Must(signature.Layers())[0].Compressed())))
	annotations := tasktest.Must(signature.Manifest()).Layers[0].Annotations
	tasktest.NoError(t, remote.Delete(tag))
	f.want("signature")

	bundle := fmt.Appendf(nil, `{"dsseEnvelope": {"payload": %q, "signatures": [{"sig": %q}],
"payloadType": "application/vnd.dev.cosign.simplesigning.v1+json"}}`,
		base64.StdEncoding.EncodeToString(payload), annotations["dev.cosignproject.cosign/signature"])
	subject := tasktest.Must(remote.Head(tasktest.Must(name.NewDigest(f.run.Image))))
	referrer := mutate.Subject(manifestOf("application/vnd.dev.sigstore.bundle.v0.3+json", bundle, ""), *subject)
	f.servers.Registry.PushBuilt("tenant/operator:bundle", referrer.(v1.Image))
	f.want("")
}

// The recorded runs were not started by Pipelines as Code, so they can get as far as the rule ref.
func TestTheStatementsOfRealChains(t *testing.T) {
	for _, file := range []string{"chains-v0.2", "chains-v1-slsa", "chains-v1-slsa-tekton"} {
		statement := string(tasktest.ReadFile(t, tasktest.PublicData(t, "chains/"+file+".statement.json")))
		f := newFixture(t)
		repository, digest, _ := strings.Cut(f.run.Image, "@sha256:")
		commit := regexp.MustCompile(`spam\.git",\s*"digest":\s*{\s*"sha1":\s*"(\w+)"`).FindStringSubmatch(statement)[1]
		statement = strings.NewReplacer(
			gjson.Get(statement, "subject.0.name").Str, repository, gjson.Get(statement, "subject.0.digest.sha256").Str, digest,
			"gitspam.spam/spam/spam", f.run.GitURL, commit, f.run.Commit,
		).Replace(statement)
		f.Sign(f.run.Image)
		f.Attest(f.run.Image, []byte(statement))
		f.want("ref", "without the annotations")

		if file == "chains-v1-slsa-tekton" {
			annotations := gjson.GetBytes(f.run.Statement(), "predicate.invocation.environment.annotations").Raw
			f.Attest(f.run.Image, []byte(strings.Replace(statement, `"annotations": null`, `"annotations": `+annotations, 1)))
			f.want("")
		}
	}
}

// Chains lists a repository and commit once. If the Pipeline was resolved from the commit that was built, there is no
// dependency inputs/result, and only the TaskRun that cloned it says what the source is.
func TestAPipelineFromTheCommitThatWasBuilt(t *testing.T) {
	f := newFixture(t)
	f.run.SLSA1 = true
	f.finish(`"inputs/result"`, `"pipeline"`)
	f.want("source", "found none")

	cloned := func(url string) {
		taskRun := fmt.Appendf(nil, `{"status": {"conditions": [{"type": "Succeeded", "status": "True"}], "results": [
{"name": "CHAINS-GIT_URL", "value": %q}, {"name": "list", "value": []}, {"name": "CHAINS-GIT_COMMIT", "value": %q}]}}`,
			url, f.run.Commit)
		f.attest(`"inputs/result"`,
			fmt.Sprintf(`"pipelineTask", "content": %q}, {"name": "pipeline"`, base64.StdEncoding.EncodeToString(taskRun)))
	}
	cloned(fork)
	f.want("source", fork+" at")
	cloned(f.run.GitURL)
	f.want("")
}

func TestAnEnvelopeWithTooManySignaturesIsSkipped(t *testing.T) {
	f := newFixture(t)
	f.finish()
	tag := tagOf(f.run.Image, ".att")
	layers := tasktest.Must(tasktest.Must(remote.Image(tag)).Layers())
	envelope := string(tasktest.Must(io.ReadAll(tasktest.Must(layers[0].Compressed()))))
	withSignatures := func(more int) {
		others := strings.Repeat(`{"keyid":"other","sig":"AAAA"},`, more)
		changed := strings.Replace(envelope, `"signatures":[`, `"signatures":[`+others, 1)
		tasktest.NoError(t, remote.Write(tag, manifestOf("application/vnd.dsse.envelope.v1+json", []byte(changed), "")))
	}
	withSignatures(10)
	f.want("")
	withSignatures(100)
	f.want("attestation", "none that the key verifies")
}
