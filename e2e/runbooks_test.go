package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func (k *tenant) nightshift(args ...string) (string, error) {
	return nightshift(append(args, "-n", k.namespace)...)
}

func TestDoctorAfterAFailedRun(t *testing.T) {
	k := newTenant(t)
	k.setStatus("snapshot/"+k.snapshot, `{conditions: [{type: AppStudioTestSucceeded, status: "True"}]}`)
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

	k.setStatus("release/"+k.release, fmt.Sprintf(`{conditions: [
 {type: Released, status: "False", reason: Failed},
 {type: ManagedPipelineProcessed, status: "False", reason: Failed, message: %q}]}`, "task release failed: "+line))
	k.kubectl("delete", "pipelineruns,taskruns", "--all")
	wantDiagnosis("pipeline", "task tag-image: ", "has expired or was revoked")

	_, err := k.nightshift("rotate-kubeconfig", k.asUser(k.kubectl("create", "token", "release-service-account")))
	tasktest.ErrorContains(t, err, "the secret is unchanged", "forbidden")
	rotated := tasktest.Must(k.nightshift("rotate-kubeconfig", k.asUser(k.taggerToken())))
	tasktest.Contains(t, rotated, "Replaced", "its token expires")
	tasktest.Contains(t, tasktest.Must(k.nightshift("release", k.snapshot)), "failed earlier", "Created Release")
	tasktest.Contains(t, tasktest.Must(k.nightshift("release", k.snapshot)), "is running already")
	tasktest.Equal(t, tagsOf(k.stream), nil)
}
