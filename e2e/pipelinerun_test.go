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

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A pipelineRun has finished.
type pipelineRun struct {
	*tenant
	gjson.Result
	began time.Time
	took  time.Duration
}

// params returns the five params as YAML. Each of extra is name=value, and is added or replaces one.
func (k *tenant) params(extra ...string) string {
	references := sample.References
	references.Release = k.namespace + "/" + k.release
	references.Snapshot = k.namespace + "/" + k.snapshot
	values := map[string]string{}
	for _, param := range append(tasktest.ReferenceArgs(references), extra...) {
		name, value, _ := strings.Cut(strings.TrimPrefix(param, "--"), "=")
		values[name] = k.rename.Replace(value)
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, fmt.Sprintf("{name: %s, value: %q}", name, values[name]))
	}
	return "[" + strings.Join(list, ", ") + "]"
}

// managed starts the PipelineRun that release-service would, and records it on the Release as that does.
func (k *tenant) managed(pipeline, resolver string, params ...string) pipelineRun {
	params = append([]string{`enterpriseContractPolicy={"sources":[]}`}, params...)
	if resolver == "git" {
		catalog := sandbox.Repository{Dir: filepath.Join(work, "catalog")}
		commit := tasktest.Must(catalog.Git("rev-parse", "main"))
		params = append(params, "taskGitUrl="+catalogURL, "taskGitRevision="+commit)
	}
	name := "managed-" + strings.ToLower(rand.Text()[:5])
	k.setStatus("release/"+k.release, fmt.Sprintf(`{managedPipelineAttempts: [{pipelineRun: %s/%s}]}`, k.namespace, name))
	return k.start(fmt.Sprintf(`
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  name: %s
  labels:
    appstudio.openshift.io/application: hypershift-operator
    appstudio.openshift.io/service: release
    appstudio.openshift.io/snapshot: %s
    pipelines.appstudio.openshift.io/type: managed
    release.appstudio.openshift.io/name: %s
    release.appstudio.openshift.io/namespace: %s
spec:
  pipelineRef: %s
  params: %s
  taskRunTemplate: {serviceAccountName: release-service-account}
  workspaces:
    - name: release-workspace
      volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
`, name, k.snapshot, k.release, k.namespace, pipelineRefs[pipeline+" "+resolver], k.params(params...)))
}

// manual applies the Pipeline, and starts a PipelineRun with only the five params and those given.
func (k *tenant) manual(pipeline string, params ...string) pipelineRun {
	return k.manualFrom(filepath.Join(work, "catalog"), pipeline, params...)
}

// manualFrom takes the Pipeline from the checkout in dir.
func (k *tenant) manualFrom(dir, pipeline string, params ...string) pipelineRun {
	k.kubectl("apply", "--validate=false", "-f", filepath.Join(dir, "pipelines", pipeline, pipeline+".yaml"))
	return k.start(fmt.Sprintf(`
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {generateName: test-nightly-release-tag-}
spec:
  pipelineRef: {name: hypershift-%s}
  taskRunTemplate: {serviceAccountName: release-service-account}
  params: %s
`, pipeline, k.params(params...)))
}

// wait takes a condition as kubectl wait does.
func (k *tenant) wait(object, condition string) error {
	_, err := run("", "kubectl", "-n", k.namespace, "wait", "--for="+condition, "--timeout=6m", object)
	return err
}

func (k *tenant) start(document string) pipelineRun {
	return k.await(kubectl(document, "-n", k.namespace, "create", "--validate=false", "-o", "name", "-f", "-"))
}

// await takes the name of a run that has just been made, as kubectl prints it.
func (k *tenant) await(name string) pipelineRun {
	began := time.Now()
	name = strings.TrimSpace(name)
	if err := k.wait(name, "jsonpath={.status.completionTime}"); err != nil {
		k.t.Fatalf("%v\n%s", err, k.kubectl("describe", "pipelineruns,pods"))
	}
	took := time.Since(began)
	return pipelineRun{k, gjson.Parse(k.kubectl("get", name, "-o", "json")), began, took}
}

func (r pipelineRun) result(name string) string {
	return r.Get(`status.results.#(name=="` + name + `").value`).String()
}

func (r pipelineRun) children(kind string) []gjson.Result {
	selector := "--selector=tekton.dev/pipelineRun=" + r.Get("metadata.name").Str
	return gjson.Get(r.kubectl("get", kind, "-o", "json", selector), "items").Array()
}

// failure returns the task that failed, and its log.
func (r pipelineRun) failure() (task, log string) {
	for _, child := range r.children("taskruns") {
		if child.Get("status.conditions.0.status").Str == "False" {
			log, _ = run("", "kubectl", "-n", r.namespace, "logs", "--all-containers", child.Get("status.podName").Str)
			task = child.Get(`metadata.labels.tekton\.dev/pipelineTask`).Str
			return task, child.Get("status.conditions.0.message").Str + "\n" + log
		}
	}
	return "", ""
}

func (r pipelineRun) succeeded() {
	r.t.Helper()
	if r.Get("status.conditions.0.status").Str != "True" {
		task, log := r.failure()
		r.t.Fatalf("%s\n%s: %s", r.Get("status.conditions.0.message"), task, log)
	}
}

// failed returns the task's ERROR line.
func (r pipelineRun) failed(wantTask string, phrases ...string) string {
	r.t.Helper()
	task, log := r.failure()
	if task != wantTask {
		r.t.Fatalf("task %q failed, want %s: %s\n%s", task, wantTask, r.Get("status.conditions.0.message"), log)
	}
	_, line, _ := strings.Cut(log, "ERROR: ")
	tasktest.Contains(r.t, line, phrases...)
	return "ERROR: " + line
}
