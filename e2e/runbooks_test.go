package e2e

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func (k *tenant) nightshift(args ...string) (string, error) {
	return nightshift(append(args, "-n", k.namespace)...)
}

func TestDoctorAfterAFailedRun(t *testing.T) {
	k := newTenant(t)
	k.setStatus("snapshot/"+snapshot, `{conditions: [{type: AppStudioTestSucceeded, status: "True"}]}`)
	// The doctor needs the server as this machine reaches it, and the pipeline as a pod does.
	k.setSecret(ciSecret, string(tasktest.ReadFile(t, k.asUser("revoked"))))
	wantDiagnosis := func(link string, phrases ...string) {
		t.Helper()
		report, err := k.nightshift("doctor", "-o", "json", "--ci-kubeconfig", os.Getenv("KUBECONFIG"))
		tasktest.ErrorContains(t, err, "exit status 1")
		tasktest.Equal(t, gjson.Get(report, "firstBroken.name").Str, link)
		tasktest.Contains(t, gjson.Get(report, "firstBroken.message").Str, phrases...)
	}
	wantDiagnosis("kubeconfig", "expired or was revoked")

	k.setSecret(ciSecret, k.ciKubeconfig("revoked"))
	run := k.managed(singlePod, "bundles")
	line := run.failed("release", "has expired or was revoked")
	k.setSecret(ciSecret, string(tasktest.ReadFile(t, k.asUser("revoked"))))
	wantDiagnosis("pipeline", "step tag-image", "has expired or was revoked")

	k.setStatus("release/"+release, fmt.Sprintf(`{conditions: [{type: Released, status: "False", reason: Failed},
 {type: ManagedPipelineProcessed, status: "False", reason: Failed, message: %q}]}`, "task release failed: "+line))
	k.kubectl("delete", "pipelineruns,taskruns", "--all")
	wantDiagnosis("pipeline", "task release: ", "has expired or was revoked")

	_, err := k.nightshift("rotate-kubeconfig", k.asUser(k.kubectl("create", "token", "release-service-account")))
	tasktest.ErrorContains(t, err, "the secret is unchanged", "forbidden")
	tasktest.Contains(t, tasktest.Must(k.nightshift("rotate-kubeconfig", k.asUser(k.taggerToken()))), "Replaced", "its token expires")
	tasktest.Contains(t, tasktest.Must(k.nightshift("release", snapshot)), "failed earlier", "Created Release")
	tasktest.Contains(t, tasktest.Must(k.nightshift("release", snapshot)), "is running already")
	tasktest.Equal(t, tagsOf(k.stream), nil)
}

// publishAccepted runs the nightly Pipeline, then does what the release controller does with a tag that passes.
func (k *tenant) publishAccepted() (tag string) {
	k.managed(singlePod, "bundles").succeeded()
	stream := streams.Get(k.stream)
	maps.Copy(stream.Spec.Tags[0].Annotations, sandbox.Adoption(k.stream, time.Now()))
	streams.Put(stream)
	tag = stream.Spec.Tags[0].Name
	apply(fmt.Sprintf("apiVersion: release.openshift.io/v1alpha1\nkind: ReleasePayload\nmetadata: {namespace: %s, name: %s}", k.stream.Namespace, tag))
	kubectl("", "-n", k.stream.Namespace, "patch", "releasepayload", tag, "--subresource=status", "--type=merge",
		"-p", `{"status": {"conditions": [{"type": "PayloadAccepted", "status": "True"}]}}`)
	return tag
}

// promote runs the sample CronJob's job with exactly the sample RBAC, and returns its log.
func (k *tenant) promote() string {
	pinned := gjson.GetBytes(tasktest.Must(kyaml.YAMLToJSON(tasktest.ReadFile(k.t, work, "catalog/tasks/promote-accepted/promote-accepted.yaml"))), "spec.steps.0.image")
	apply(strings.Replace(k.sample("../tasks/promote-accepted", "plan", "rbac-konflux", "rbac-ci", "cronjob"), "example.com/nightshift/promote-accepted", pinned.Str, 1))
	k.patch("cronjob/promote-accepted", "spec: {suspend: true}")
	k.setSecret("hypershift-ci-promoter-credentials", k.ciKubeconfig(kubectl("", "-n", k.stream.Namespace, "create", "token", "nightly-promoter")))
	job := "promote-" + strings.ToLower(rand.Text()[:5])
	k.kubectl("create", "job", job, "--from=cronjob/promote-accepted")
	_, err := run("", "kubectl", "-n", k.namespace, "wait", "--for=condition=Complete", "--timeout=3m", "job/"+job)
	log := k.kubectl("logs", "job/"+job)
	if err != nil {
		k.t.Fatalf("%v\n%s", err, log)
	}
	return log
}

func (k *tenant) promotedReleases() []string {
	return strings.Fields(k.kubectl("get", "releases", "-o", `jsonpath={.items[?(@.spec.releasePlan=="hypershift-accepted")].metadata.name}`))
}

func TestPromoteOnce(t *testing.T) {
	k := newTenant(t)
	tasktest.Contains(t, k.promote(), "nothing to promote")
	tag := k.publishAccepted()
	tasktest.Equal(t, tasktest.Must(nightshift("status", "--stream", k.stream.String(), "--latest-accepted")), sample.Image+"\n")
	tasktest.Contains(t, k.promote(), "Promoted "+tag)
	tasktest.Contains(t, k.promote(), "promoted already")
	tasktest.Equal(t, k.promotedReleases(), []string{streams.Get(k.stream).Spec.Tags[0].Annotations["release.openshift.io/konflux-release-hypershift-accepted"]})
}
