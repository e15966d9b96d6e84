package e2e

import (
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// publishAccepted runs the nightly Pipeline, then does what the release controller does with a tag that passes.
func (k *tenant) publishAccepted() (tag string) {
	run := k.managed(singlePod, "bundles")
	run.succeeded()
	tag = strings.TrimPrefix(gjson.Get(run.result("tags"), "tags.0").Str, k.stream.String()+":")

	stream := streams.Get(k.stream)
	for _, held := range stream.Spec.Tags {
		if held.Name == tag {
			maps.Copy(held.Annotations, sandbox.Adoption(k.stream, time.Now()))
		}
	}
	streams.Put(stream)
	apply(fmt.Sprintf(`
apiVersion: release.openshift.io/v1alpha1
kind: ReleasePayload
metadata: {namespace: %s, name: %s}`, k.stream.Namespace, tag))
	k.ci("patch", "releasepayload", tag, "--subresource=status", "--type=merge", "-p", `{"status": {
 "conditions": [{"type": "PayloadAccepted", "status": "True"}],
 "blockingJobResults": [{"ciConfigurationName": "release-5.1-e2e-aks", "state": "Success"}]}}`)
	return tag
}

// installPromoter applies the sample CronJob as `make publish` wrote it, with exactly the sample RBAC.
func (k *tenant) installPromoter() {
	const samples = "tasks/promote-accepted/samples"
	apply(k.readSamples("../"+samples, "plan", "rbac-konflux", "rbac-ci"))
	apply(k.readSamples(filepath.Join(work, "catalog", samples), "cronjob"))
	k.patch("cronjob/promote-accepted", "spec: {suspend: true}")
	k.setSecret("hypershift-ci-promoter-credentials", k.ciKubeconfig(k.ci("create", "token", "nightly-promoter")))
}

// promote runs the CronJob's job once, and returns its log.
func (k *tenant) promote() string {
	job := "promote-" + strings.ToLower(rand.Text()[:5])
	k.kubectl("create", "job", job, "--from=cronjob/promote-accepted")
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

// Only a second nightly makes the task compare two commits, for which it fetches into /tmp.
func TestPromoteOnce(t *testing.T) {
	k := newTenant(t)
	k.installPromoter()
	tasktest.Contains(t, k.promote(), "nothing to promote")

	for _, revision := range []string{"main~1", "main"} {
		image := k.build(tasktest.Must(sample.Repository.Git("rev-parse", revision)))
		tag := k.publishAccepted()
		latest := tasktest.Must(nightshift("status", "--stream", k.stream.String(), "--latest-accepted"))
		tasktest.Equal(t, latest, image+"\n")

		log := k.promote()
		tasktest.Contains(t, log, "Promoted "+tag)
		tasktest.Lacks(t, log, "WARN")
		tasktest.Contains(t, k.promote(), "promoted already")
	}

	var marked []string
	for _, tag := range streams.Get(k.stream).Spec.Tags {
		marked = append(marked, tag.Annotations["release.openshift.io/konflux-release-hypershift-accepted"])
	}
	slices.Sort(marked)
	tasktest.Equal(t, len(marked), 2)
	tasktest.Equal(t, k.promotedReleases(), marked)
}
