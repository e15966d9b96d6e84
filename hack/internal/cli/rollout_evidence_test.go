package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// recorded has what the real agent, Kubernetes and cluster proxy wrote.
const recorded = "hack/internal/cli/testdata/rollout/"

func (f *wavesFixture) setWaves(text string) { f.WriteFile("waves.yaml", []byte(text)) }

// A pastJob is a recorded Job, and the status of its pod if it has one.
type pastJob struct{ file, pod string }

var (
	succeeded = pastJob{file: "succeeded"}
	podless   = pastJob{file: "deadline-no-pod"}
	crashed   = pastJob{"failed", `phase: Failed, containerStatuses: [{name: c, state: {terminated: {exitCode: 1}}}]`}
	evicted   = pastJob{"failed", crashed.pod + ", reason: Evicted"}
	preempted = pastJob{"failed", crashed.pod + `, conditions: [{type: DisruptionTarget, status: "True"}]`}
)

// putJobs replaces the canary's jobs with these, oldest first.
func (f *wavesFixture) putJobs(image string, jobs ...pastJob) {
	canary := f.fleet.Member("canary")
	canary.Delete("Job")
	for i, past := range jobs {
		text := string(tasktest.ReadFile(f.t, root, recorded+"addon-install-job-"+past.file+".json"))
		text = strings.ReplaceAll(text, gjson.Get(text, "spec.template.spec.containers.0.image").Str, image)
		job := sandbox.Objects(text)[0]
		job.SetName(fmt.Sprint("hypershift-install-job-", i))
		job.SetCreationTimestamp(metav1.NewTime(time.Now().Add(time.Duration(i-len(jobs)) * time.Minute)))
		canary.Put(job)
		if past.pod != "" {
			canary.PutYAML(fmt.Sprintf(`{apiVersion: v1, kind: Pod, status: {%s},
 metadata: {namespace: %s, name: %s-x, labels: {job-name: %[3]s}}}`, past.pod, job.GetNamespace(), job.GetName()))
		}
	}
}

// In each case the Deployment runs the image, and the jobs ended while no rollout was looking.
func TestWhatInstallJobsShow(t *testing.T) {
	const goesOn, stops, undoes = "All 2 waves are done", "the override stays", "was undone on canary"
	for name, c := range map[string]struct {
		jobs         []pastJob
		outcome, why string
	}{
		"none is left":                 {nil, goesOn, ""},
		"an eviction, then a success":  {[]pastJob{evicted, succeeded}, goesOn, ""},
		"no pod, then a success":       {[]pastJob{podless, succeeded}, goesOn, ""},
		"three crashes, and a success": {[]pastJob{crashed, crashed, crashed, succeeded}, goesOn, ""},
		"a success, then a crash":      {[]pastJob{succeeded, crashed}, stops, "job/hypershift-install-job-1"},
		"never a pod":                  {[]pastJob{podless, podless, podless}, stops, "(DeadlineExceeded)"},
		"two crashes and an eviction":  {[]pastJob{crashed, evicted, crashed}, stops, "(BackoffLimitExceeded)"},
		"two crashes and a preemption": {[]pastJob{crashed, preempted, crashed}, stops, "(BackoffLimitExceeded)"},
		"a success among the crashes":  {[]pastJob{crashed, succeeded, crashed, crashed}, stops, "after one that failed"},
		"three crashes":                {[]pastJob{crashed, crashed, crashed}, undoes, "failed 3 times"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newWavesFixture(t)
			f.setWaves(twoWaves + "onFailure: undo")
			image, canary := f.push("a", 0), f.fleet.Member("canary")
			canary.SetAgent(0, true)
			f.change("configmap --timeout 1ms --image "+image).Failed(t, 3, "still waiting for canary: the agent")
			canary.SetAgent(0, false)
			f.wantRunning(image, "canary")
			f.putJobs(image, c.jobs...)

			switch c.outcome {
			case goesOn:
				f.change("configmap --image "+image).Succeeded(t, goesOn)
				f.wantRunning(image, "canary", "prod-2")
			case stops:
				f.change("configmap --timeout 1s --image "+image).Failed(t, 1, stops, c.why)
				f.wantRunning(image, "canary")
				f.wantRunning(f.fleet.Default, "prod-1", "prod-2")
			case undoes:
				f.change("configmap --image "+image).Failed(t, 1, undoes, c.why)
				f.wantRunning(f.fleet.Default, "canary", "prod-1", "prod-2")
			}
		})
	}
}

func TestAnImageWhoseJobsFailAfterApplyingItIsNeverVerified(t *testing.T) {
	f := newWavesFixture(t)
	image := f.push("a", acm.AppliesAndFails)
	for range 2 {
		f.change("configmap --image "+image).Failed(t, 1, "the install job failed")
		f.wantRunning(image, "canary")
		f.wantRunning(f.fleet.Default, "prod-1", "prod-2")
	}
}

func TestAnUndoWaitsForTheJobThatWaitsForARegistry(t *testing.T) {
	f := newWavesFixture(t)
	image, canary := f.push("a", 0), f.fleet.Member("canary")
	canary.SetTrouble(acm.RegistryDown)
	f.change("configmap --timeout 1s --image "+image).Failed(t, 3, "the registry", "503")
	f.change("undo --timeout 1s").Failed(t, 3, "which is for "+image)
	canary.SetTrouble(0)
	f.change("undo").Succeeded(t)
	f.wantRunning(f.fleet.Default, "canary")
}

func TestAFailedPullBlamesNoImage(t *testing.T) {
	f := newWavesFixture(t)
	f.setWaves(twoWaves + "onFailure: undo")
	image := f.push("a", acm.Unpullable)
	refused := f.change("configmap --image " + image)
	refused.Failed(t, 1, "cannot pull "+image, "the override stays")
	tasktest.Lacks(t, refused.Log, "at fault")
}

func TestAnotherProgramIsNotInstalled(t *testing.T) {
	f := newWavesFixture(t)
	image := f.Registry.Push("team/widget:v1", sandbox.Image{Entrypoint: "/manager"})
	for _, flags := range []string{"", " --force", " --dry-run"} {
		f.change("configmap --image "+image+flags).Failed(t, 1, "is not HyperShift's operator", `"/manager"`)
	}
	tasktest.Equal(t, len(f.Konflux.List("ConfigMap")), 0)
}

func TestTheClusterProxysOwnReplies(t *testing.T) {
	var replies []struct {
		When, ContentType, Body string
		Status                  int
	}
	tasktest.NoError(t, json.Unmarshal(tasktest.ReadFile(t, root, recorded+"cluster-proxy-replies.json"), &replies))
	for _, reply := range replies {
		t.Run(reply.When, func(t *testing.T) {
			f := newWavesFixture(t)
			f.setWaves(twoWaves + "onFailure: undo")
			// It begins once the hub asks for the image.
			var over atomic.Bool
			proxy := sandbox.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if over.Load() || len(f.Konflux.List("ConfigMap")) == 0 {
					f.fleet.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Content-Type", reply.ContentType)
				w.WriteHeader(reply.Status)
				fmt.Fprint(w, reply.Body)
			}))
			t.Cleanup(proxy.Close)
			f.proxy = " --cluster-proxy " + proxy.URL
			image, code := f.push("a", 0), 3
			if reply.When == "the token really is invalid" {
				code = 1
			}

			f.change("configmap --timeout 2s --image "+image).Failed(t, code, strings.TrimSpace(reply.Body), "override stays")
			over.Store(true)
			f.change("configmap --image " + image).Succeeded(t)
		})
	}
}

func TestAnAccountThatMayNotListMachinesCanOnlyGoBack(t *testing.T) {
	f := newWavesFixture(t)
	grant := func(token, file string) {
		f.Konflux.Grant(token, rulesIn(t, file)...)
		for _, name := range []string{"canary", "prod-1", "prod-2"} {
			f.fleet.Member(name).Grant(token, rulesIn(t, file)...)
		}
		f.WriteFile("hub", f.Konflux.Kubeconfig(token))
	}
	a, b := f.push("a", 0), f.push("b", 0)
	grant("today", "pipelines/nightly-rollout/samples/rbac-hub.yaml")
	f.change("configmap --image " + a).Succeeded(t)
	f.change("configmap --image " + b).Succeeded(t)

	grant("older", recorded+"rbac-hub-without-machines.yaml")
	before := jsonOf(f.Konflux.List("ConfigMap"))
	for _, flags := range []string{"", " --dry-run", " --force"} {
		f.change("configmap --image "+f.push("c", 0)+flags).Failed(t, 1, "nothing was changed",
			`{apiGroups: ["cluster.x-k8s.io"], resources: ["machinedeployments"], verbs: ["list"]}`, `["machinesets"]`)
	}
	tasktest.Equal(t, jsonOf(f.Konflux.List("ConfigMap")), before)
	f.change("undo").Succeeded(t)
	f.wantRunning(a, "canary", "prod-1", "prod-2")
	f.change("clear").Succeeded(t)
	f.wantRunning(f.fleet.Default, "canary", "prod-1", "prod-2")
}

func TestARightThatOnlyALaterWaveLacksIsMissedAtOnce(t *testing.T) {
	for resource, advice := range map[string]string{
		"jobs": "--allow-unverified", "pods": "--allow-unverified", "hostedclusters": "--allow-unchecked-tenants",
	} {
		t.Run(resource, func(t *testing.T) {
			f := newWavesFixture(t)
			for _, cluster := range []*sandbox.Cluster{
				f.Konflux, f.fleet.Member("canary").Cluster, f.fleet.Member("prod-1").Cluster,
			} {
				cluster.Grant("narrow", hubRules(t)...)
			}
			f.fleet.Member("prod-2").Grant("narrow", hubRules(t, resource)...)
			f.WriteFile("hub", f.Konflux.Kubeconfig("narrow"))
			line := "configmap --image " + f.push("a", 0)
			f.change(line).Failed(t, 1, "cluster prod-2", `["`+resource+`"]`, advice)
			tasktest.Equal(t, len(f.Konflux.List("ConfigMap")), 0)
			f.change(line, advice).Succeeded(t)
		})
	}
}

func TestAFileOfWavesThatWouldBeMisread(t *testing.T) {
	f := newWavesFixture(t)
	line := "configmap --image " + f.push("a", 0)
	aliases := "a: &a [" + strings.Repeat("x,", 100_000) + "]\nwaves: [" + strings.Repeat("*a,", 100_000) + "]"
	for text, complaint := range map[string]string{
		"waves: [{name: a, selector: env=prod, exclude: [prod-01]}]": "excludes prod-01, which is no hosting cluster",
		"waves: [{name: a, selector: env=prod, exclude: [prod1]}]":   "did you mean prod-1?",
		"waves:\n- name: a\n  selector: !frozen, env=prod":           "line 3: YAML takes !frozen, for a tag",
		"waves: [{name: a, selector: env=prod, soak: 30}]":           "must be a time such as 30m",
		aliases: "with its aliases written out it is over 4 MiB",
	} {
		f.setWaves(text)
		f.change(line).Failed(t, 1, complaint)
	}
	tasktest.Equal(t, len(f.Konflux.List("ConfigMap")), 0)

	f.setWaves(`waves: [{name: a, selector: "!frozen, env=prod", exclude: [prod-1], soak: 0}]`)
	done := f.change(line)
	done.Succeeded(t, "The wave is done")
	tasktest.Equal(t, done.Stdout, "prod-2: verified\n")
}
