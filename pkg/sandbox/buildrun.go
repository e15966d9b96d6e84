package sandbox

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// BuildRun describes a Konflux build. With only its first three fields set, it is a good push to main.
type BuildRun struct {
	// Image is named by digest.
	Image, GitURL, Commit string
	// Annotations replace those of Pipelines as Code, and are named without their prefix. An empty one is left out.
	Annotations map[string]string
	// FromUI makes it a build that was started or rerun in Konflux's UI, which names no source repository.
	FromUI bool
	// Failed makes the run's last task fail.
	Failed bool
	// SLSA1 gives SLSA v1 in the build type slsa-tekton, instead of v0.2.
	SLSA1 bool
}

// A task of the run comes from a git resolver, whose repository is then a material too.
const taskCatalog = `"uri": "git+https://example.com/tasks.git",
"digest": {"sha1": "4fceb2416020011e794105f113a3913ef659c8ee"}`

// Statement returns the provenance that Chains writes of the run.
func (r BuildRun) Statement() []byte {
	image := value(name.NewDigest(r.Image))
	predicateType, predicate := "https://slsa.dev/provenance/v0.2", r.predicate02()
	if r.SLSA1 {
		predicateType, predicate = "https://slsa.dev/provenance/v1", r.predicate1()
	}
	// The first subject is a platform's image, as in a real build.
	return fmt.Appendf(nil, `{"_type": "https://in-toto.io/Statement/v0.1", "predicateType": %q, "predicate": %s,
"subject": [{"name": %[3]q, "digest": {"sha256": "%064[4]d"}}, {"name": %[3]q, "digest": {"sha256": %[5]q}}]}`,
		predicateType, predicate, image.Context(), 1, strings.TrimPrefix(image.DigestStr(), "sha256:"))
}

func (r BuildRun) source() string {
	return fmt.Sprintf(`"uri": "git+%s.git", "digest": {"sha1": %q}`, strings.TrimSuffix(r.GitURL, ".git"), r.Commit)
}

func (r BuildRun) annotations() []byte {
	short := map[string]string{
		"event-type": "push", "branch": "main", "source-branch": "refs/heads/main", "sha": r.Commit,
		"repo-url": r.GitURL, "source-repo-url": r.GitURL, "pull-request": "9373",
	}
	if r.FromUI {
		maps.Copy(short, map[string]string{
			"event-type": "incoming", "source-branch": "main", "source-repo-url": "", "pull-request": "",
		})
	}
	maps.Copy(short, r.Annotations)
	annotations := map[string]string{}
	for key, text := range short {
		if text != "" {
			annotations["pipelinesascode.tekton.dev/"+key] = text
		}
	}
	return value(json.Marshal(annotations))
}

func (r BuildRun) predicate02() string {
	status := "Succeeded"
	if r.Failed {
		status = "Failed"
	}
	return fmt.Sprintf(`{"builder": {"id": "https://tekton.dev/chains/v2"}, "buildType": "tekton.dev/v1/PipelineRun",
"invocation": {"environment": {"annotations": %s}}, "materials": [{%s}, {%s}],
"buildConfig": {"tasks": [{"name": "build", "status": "Succeeded"}, {"name": "scan", "status": %q}]}}`,
		r.annotations(), taskCatalog, r.source(), status)
}

func (r BuildRun) predicate1() string {
	taskRun := func(task string, failed bool) string {
		status := "True"
		if failed {
			status = "False"
		}
		return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, `{"metadata": {"labels": {"tekton.dev/pipelineTask": %q}},
"status": {"conditions": [{"type": "Succeeded", "status": %q}]}}`, task, status))
	}
	return fmt.Sprintf(`{"runDetails": {"builder": {"id": "https://tekton.dev/chains/v2"}}, "buildDefinition": {
"buildType": "https://tekton.dev/chains/v2/slsa-tekton", "externalParameters": {"runSpec": {"pipelineSpec": {}}},
"internalParameters": {"annotations": %s}, "resolvedDependencies": [{"name": "pipelineTask", %s, "content": %q},
{"name": "pipelineTask", "content": %q}, {"name": "inputs/result", %s}]}}`,
		r.annotations(), taskCatalog, taskRun("build", false), taskRun("scan", r.Failed), r.source())
}

// ProvenanceSettings returns, as JSON, the section of verify-provenance that allows the sample's builds of main.
func (s *Sample) ProvenanceSettings() string {
	repository, _, _ := strings.Cut(s.Image, "@")
	return fmt.Sprintf(`{"builds": [{"component": %q, "image": %q, "repository": %q,
"refs": ["main", "refs/tags/v0.1.*"]}]}`, SampleComponent, repository, s.GitURL)
}

// SignSample signs the sample's image, and adds the policy that its admission names with the key that it needs. It
// returns the signer, for later builds.
func (s *Sandbox) SignSample(sample *Sample) *Chains {
	chains := NewChains(s.Registry)
	chains.Finish(BuildRun{Image: sample.Image, GitURL: sample.GitURL, Commit: sample.Repository.Tip()})
	s.Konflux.PutYAML(chains.KeySecret())
	s.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: EnterpriseContractPolicy,
  metadata: {namespace: ` + SampleNamespace + `, name: hypershift-nightly},
  spec: {publicKey: "k8s://openshift-pipelines/public-key"}}`)
	return chains
}
