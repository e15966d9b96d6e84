package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const verified = fivePods + "-verified"

// chains has signed the sample, and its key is published as on a Konflux cluster.
var chains = sync.OnceValue(func() *sandbox.Chains {
	signer := sandbox.NewChains(storage)
	signer.Finish(sandbox.BuildRun{Image: sample.Image, GitURL: sample.GitURL, Commit: sample.Repository.Tip()})
	apply(namespace("openshift-pipelines") + signer.KeySecret())
	kubectl("", "-n", "openshift-pipelines", "create", "role", "key-viewer",
		"--verb=get", "--resource=secrets", "--resource-name=public-key")
	kubectl("", "-n", "openshift-pipelines", "create", "rolebinding", "key-viewer",
		"--role=key-viewer", "--group=system:authenticated")
	return signer
})

const policyWithKey = `enterpriseContractPolicy={"publicKey": "k8s://openshift-pipelines/public-key"}`

func (k *tenant) requireProvenance() {
	chains()
	k.patch("releaseplanadmission/hypershift-nightly",
		"spec: {data: {nightshift: {verify-provenance: "+sample.ProvenanceSettings()+"}}}")
}

func TestOnlyASignedBuildOfMainIsTagged(t *testing.T) {
	t.Parallel()
	for pipeline, gate := range map[string]string{verified: "verify-provenance", verified + "-single-pod": "release"} {
		t.Run(pipeline, func(t *testing.T) {
			k := newTenant(t)
			k.requireProvenance()
			// A manual run reads the policy, with the sample's Role.
			k.wantNightly(k.manual(pipeline), k.stream)

			proposed := sample.Repository.Commits[1]
			chains().Finish(sandbox.BuildRun{
				Image: k.build(proposed), GitURL: sample.GitURL, Commit: proposed,
				Annotations: map[string]string{"event-type": "pull_request", "source-branch": "change-0"},
			})
			k.managed(pipeline, "bundles", policyWithKey).failed(gate, "breaks the rule ref", "a pull request from change-0")
			tasktest.Equal(t, len(tagsOf(k.stream)), 1)
		})
	}
}

// conformaTask has the params of verify-conforma-konflux-ta. In place of Conforma, apply-mapping shows that the
// artifact holds the named file. The second step fails, and is skipped only if the policy allows and Rekor is off.
const conformaTask = `apiVersion: tekton.dev/v1
kind: Task
metadata: {name: verify-conforma-konflux-ta}
spec:
  params:
    - {name: SNAPSHOT_FILENAME}
    - {name: SOURCE_DATA_ARTIFACT}
    - {name: POLICY_CONFIGURATION, default: enterprise-contract-service/default}
    - {name: STRICT, default: "true"}
    - {name: IGNORE_REKOR, default: "false"}
    - {name: EXTRA_RULE_DATA, default: ""}
    - {name: SSL_CERT_DIR, default: ""}
  volumes: [{name: ca, configMap: {name: trusted-ca}}, {name: work, emptyDir: {}}]
  steps:
    - name: validate
      image: %[1]s
      command: [%[2]s]
      args: [--dataDir=/work, --snapshotPath=$(params.SNAPSHOT_FILENAME), --dataPath=data.json,
             --sourceDataArtifact=$(params.SOURCE_DATA_ARTIFACT), --inspectImages=false]
      env: [{name: TMPDIR, value: /work}]
      volumeMounts: [{name: ca, mountPath: /mnt/trusted-ca}, {name: work, mountPath: /work}]
    - name: assert
      when: [{input: $(params.STRICT) $(params.IGNORE_REKOR) $(params.POLICY_CONFIGURATION), operator: notin,
              values: [true true tenant/allow]}]
      image: %[1]s
      command: [%[2]s]
`

func TestTheRecipeForConforma(t *testing.T) {
	k := newTenant(t)
	_, recipe, _ := strings.Cut(string(tasktest.ReadFile(t, "../docs/provenance.md")), "## Adding Conforma")
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(recipe, -1)
	param, stanza := blocks[0][1], blocks[1][1]

	ours := tasktest.ReadFile(t, work, "catalog/tasks/apply-mapping/apply-mapping.yaml")
	step := gjson.GetBytes(tasktest.Must(kyaml.YAMLToJSON(ours)), "spec.steps.0")
	catalog := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{Message: "Add", Files: map[string]string{
		"tasks/verify-conforma-konflux-ta/0.1/verify-conforma-konflux-ta.yaml": fmt.Sprintf(
			conformaTask, step.Get("image"), step.Get("command.0")),
	}}))
	stanza = regexp.MustCompile(`https://[^"]+`).
		ReplaceAllString(stanza, git.Serve("conforma", catalog.Dir, sandbox.GitOptions{}))
	stanza = regexp.MustCompile(`[0-9a-f]{40}`).ReplaceAllString(stanza, catalog.Tip())
	pipelines := generate(func(pipeline string) string {
		return strings.NewReplacer(
			"    # For test runs.\n", param, "runAfter: [cpo-override-check]", "runAfter: [cpo-override-check, verify-conforma]",
		).Replace(pipeline) + stanza
	})

	k.manualFrom(pipelines, fivePods, "enterpriseContractPolicy=tenant/deny").failed("verify-conforma", "missing required")
	tasktest.Equal(t, tagsOf(k.stream), nil)
	k.wantNightly(k.manualFrom(pipelines, fivePods, "enterpriseContractPolicy=tenant/allow"), k.stream)
}
