package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// withStockRights leaves the pipeline only what release-service grants for a run.
func (k *tenant) withStockRights() {
	k.kubectl("delete", "rolebinding", "nightshift-pipeline")
	k.kubectl("create", "rolebinding", "for-the-run", "--clusterrole=release-pipeline-resource-role",
		"--serviceaccount="+k.namespace+":release-service-account")
}

// archive does what Konflux does with a run that failed: it notes three fields, and deletes the rest.
func (r pipelineRun) archive() {
	didNotFail := func(child gjson.Result) bool { return child.Get("status.conditions.0.status").Str != "False" }
	failed := slices.DeleteFunc(r.children("taskruns"), didNotFail)
	step := failed[0].Get("status.steps.#(terminated.exitCode!=0).name").Str
	r.setStatus("release/"+r.release, fmt.Sprintf(`{
 managedPipelineAttempts: [{pipelineRun: %s/%s, failureReason: Error, lastTask: %s, lastStep: %s}],
 conditions: [{type: Released, status: "False", reason: Failed},
  {type: ManagedPipelineProcessed, status: "False", reason: Failed,
   message: Release processing failed on managed pipelineRun}]}`,
		r.namespace, r.Get("metadata.name").Str, failed[0].Get(`metadata.labels.tekton\.dev/pipelineTask`).Str, step))
	r.kubectl("delete", "pipelineruns,taskruns", "--all")
}

func TestTheCauseOutlivesThePod(t *testing.T) {
	t.Parallel()
	for _, pipeline := range []string{fivePods, singlePod} {
		t.Run(pipeline, func(t *testing.T) {
			k := newTenant(t)
			k.withStockRights()
			k.setStatus("snapshot/"+k.snapshot, `{conditions: [{type: AppStudioTestSucceeded, status: "True"}]}`)
			k.setMapping("{name: " + sandbox.SampleComponent + ", destination-imagestream: " + k.stream.String() +
				", release-version: 1.10}")
			k.managed(pipeline, "bundles").archive()

			const want = "failed in task apply-mapping: "
			// The secret is for pods, and this machine is none.
			report, _ := k.nightshift("doctor", "-o", "json", "--secret=absent", "--ci-kubeconfig", os.Getenv("KUBECONFIG"))
			tasktest.Contains(t, gjson.Get(report, `links.#(name=="pipeline").message`).Str, want, "put it in quotes")

			k.setMapping("{name: " + sandbox.SampleComponent + ", destination-imagestream: " + k.stream.String() + "}")
			k.setStatus("release/"+k.release, `{conditions: null}`)
			k.wantNightly(k.managed(pipeline, "bundles"), k.stream)
			tasktest.Lacks(t, k.kubectl("get", "release", k.release, "-o", "jsonpath={.status}"), "failedTasks")
		})
	}
}

func TestTwoMinutesWithoutGit(t *testing.T) {
	t.Parallel()
	for _, pipeline := range []string{fivePods, singlePod} {
		t.Run(pipeline, func(t *testing.T) {
			k := newTenant(t)
			back := sync.OnceValue(func() time.Time { return time.Now().Add(2 * time.Minute) })
			flaky := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if time.Now().Before(back()) {
					http.Error(w, "down", http.StatusServiceUnavailable)
				} else {
					git.ServeHTTP(w, r)
				}
			}), nil)
			url := strings.Replace(sample.GitURL, git.URL, "http://"+flaky, 1)
			k.setComponents(component(sandbox.SampleComponent, sample.Image, url, sample.Repository.Tip()))
			k.wantNightly(k.managed(pipeline, "bundles"), k.stream)
		})
	}
}
