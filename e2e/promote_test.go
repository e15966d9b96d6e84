package e2e

import (
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// publishAccepted runs the nightly Pipeline, then does what the release controller does with a tag that passes.
func (k *tenant) publishAccepted(params ...string) (tag string) {
	run := k.managed(singlePod, "bundles", params...)
	run.succeeded()
	k.setStatus("release/"+k.release, `{conditions: [{type: Released, status: "True"}]}`)
	tag = strings.TrimPrefix(gjson.Get(run.result("tags"), "tags.0").Str, k.stream.String()+":")

	accept(k.stream, tag)
	return tag
}

func accept(ref kube.Ref, tag string) {
	stream := streams.Get(ref)
	for _, held := range stream.Spec.Tags {
		if held.Name == tag {
			maps.Copy(held.Annotations, sandbox.Adoption(ref, time.Now()))
		}
	}
	streams.Put(stream)
	apply(fmt.Sprintf(`
apiVersion: release.openshift.io/v1alpha1
kind: ReleasePayload
metadata: {namespace: %s, name: %s}`, ref.Namespace, tag))
	kubectl("", "-n", ref.Namespace, "patch", "releasepayload", tag, "--subresource=status", "--type=merge", "-p",
		`{"status": {
 "conditions": [{"type": "PayloadAccepted", "status": "True"}],
 "blockingJobResults": [{"ciConfigurationName": "release-5.1-e2e-aks", "state": "Success"}]}}`)
}

// installCronJob applies a task's sample CronJob as `make publish` wrote it, with exactly the sample RBAC. Its account
// on the CI cluster is nightly-ROLE.
func (k *tenant) installCronJob(task, role string) {
	samples := filepath.Join("tasks", task, "samples")
	for _, file := range tasktest.Must(filepath.Glob("../" + samples + "/*.yaml")) {
		switch name := strings.TrimSuffix(filepath.Base(file), ".yaml"); name {
		case "kustomization":
		case "cronjob":
			apply(k.readSamples(filepath.Join(work, "catalog", samples), name))
		default:
			apply(k.readSamples("../"+samples, name))
		}
	}
	k.patch("cronjob/"+task, "spec: {suspend: true}")
	k.setSecret("hypershift-ci-"+role+"-credentials", k.ciKubeconfig(k.ci("create", "token", "nightly-"+role)))
}

// runCronJob runs the job once, and returns its log.
func (k *tenant) runCronJob(task string) string {
	job := task + "-" + strings.ToLower(rand.Text()[:5])
	k.kubectl("create", "job", job, "--from=cronjob/"+task)
	// A job gets its first condition when its pod has ended, well or badly.
	tasktest.NoError(k.t, k.wait("job/"+job, "jsonpath={.status.conditions[0].status}=True"))
	log := k.kubectl("logs", "job/"+job)
	if k.kubectl("get", "job", job, "-o", "jsonpath={.status.succeeded}") != "1" {
		k.t.Fatalf("job %s failed:\n%s", job, log)
	}
	return log
}

// promotedReleases returns the names of the Releases that promotion has made, sorted.
func (k *tenant) promotedReleases() []string {
	const names = `jsonpath={.items[?(@.spec.releasePlan=="hypershift-accepted")].metadata.name}`
	return slices.Sorted(strings.FieldsSeq(k.kubectl("get", "releases", "-o", names)))
}
