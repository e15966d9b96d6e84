package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const onlyTheHub = "--cluster=" + hubItself

// Kubernetes itself writes what these rollouts judge: the Jobs' status, their pods, and the tenants' managedFields.
// It is not parallel, as it needs the hub to itself.
func TestRolloutEvidence(t *testing.T) {
	w := &wavesTest{fleet: newFleet(t)}
	w.kubeconfig = kubeconfigWith(t, w.grant(t, rolloutSamples))
	const plan = "{waves: [{name: canary, clusters: [local-cluster]}], onFailure: undo}"
	undoing := "--waves=" + filepath.Join(tasktest.Dir(t, map[string]string{"plan": plan}), "plan")

	t.Run("three Jobs that ran and failed blame the image", func(t *testing.T) { w.failInstall(t, undoing) })
	t.Run("so they do after they have applied the Deployment", w.applyAndFail)
	t.Run("Jobs that had no pod only stop it", func(t *testing.T) { w.refusePods(t, undoing) })
	t.Run("an owner's edit excuses a tenant and the operator's does not", w.editTenant)
}

func (w *wavesTest) failInstall(t *testing.T, waves string) {
	bad := runnable(t, "fails-install", installFails)
	tasktest.Contains(t, w.failedRollout(t, waves, "--image", bad), "the install job failed", "local-cluster: undone")
	wantRequested(t, bad)
	w.wantRunning(t, w.byDefault, hubItself)
}

func (w *wavesTest) applyAndFail(t *testing.T) {
	bad := runnable(t, "applies-and-fails", installFails)
	w.clusters[hubItself].with(func(c *hostingCluster) { c.agent.AppliesAndFails = bad })
	for range 2 {
		tasktest.Contains(t, w.failedRollout(t, onlyTheHub, "--image", bad), "the install job failed")
		kubectl("", "-n", "hypershift", "rollout", "status", "deployment/operator")
		w.wantRunning(t, bad, hubItself)
	}
	w.succeeds(t, "undo", onlyTheHub)
	w.wantRunning(t, w.byDefault, hubItself)
}

func (w *wavesTest) refusePods(t *testing.T, waves string) {
	image, later := runnable(t, "gets-no-pod"), runnable(t, "later")
	jobs, hub := kube.Resource[batchv1.Job]{Group: "batch", Version: "v1", Resource: "jobs"}, admin()
	each := func(do func(batchv1.Job)) {
		all, _ := jobs.List(t.Context(), hub, acm.AgentNamespace, "")
		for _, job := range all {
			if job.Spec.Template.Spec.Containers[0].Image == image {
				do(job)
			}
		}
	}
	const enforce = "pod-security.kubernetes.io/enforce"
	kubectl("", "label", "namespace", acm.AgentNamespace, enforce+"=restricted")
	allowPods := func() { kubectl("", "label", "namespace", acm.AgentNamespace, enforce+"-") }
	defer allowPods()
	// The agent's deadline is ten minutes.
	defer acm.Run(300*time.Millisecond, func() {
		each(func(job batchv1.Job) {
			if *job.Spec.ActiveDeadlineSeconds > 1 {
				_, _ = jobs.Patch(t.Context(), hub, kube.RefOf(&job), json.RawMessage(`{"spec": {"activeDeadlineSeconds": 1}}`))
			}
		})
	})()

	tasktest.Contains(t, w.failedRollout(t, waves, "--image", image, "--timeout=20s"),
		"exit status 1", "DeadlineExceeded", "the override stays")
	wantRequested(t, image, hubItself)
	failedWithNoPod := 0
	each(func(job batchv1.Job) {
		if len(job.Status.Conditions) > 0 && job.Status.Failed == 0 && job.Status.Succeeded == 0 {
			failedWithNoPod++
		}
	})
	if failedWithNoPod < 3 {
		t.Errorf("only %d Jobs failed with no pod, which would not blame the image even if they had run", failedWithNoPod)
	}

	allowPods()
	w.succeeds(t, "configmap", waves, "--image", later)
	w.wantRunning(t, later, hubItself)
}

// Each run after the first compares the tenants with its note.
func (w *wavesTest) editTenant(t *testing.T) {
	flags := []string{onlyTheHub, "--image", runnable(t, "watched")}
	patch := func(manager, namespace, kind, spec string) {
		kubectl("", "-n", namespace, "patch", kind, acm.Tenant.Name, "--field-manager="+manager, "--type=merge",
			"-p", "spec: "+spec)
	}
	const operator, owner = "hypershift-operator-manager", "kubectl-edit"
	replaceNodes := func(editor string) {
		patch(editor, acm.Tenant.Namespace, "nodepool", fmt.Sprintf("{release: {image: by-%s}}", editor))
		patch(operator, controlPlaneNamespace, "machinedeployment",
			fmt.Sprintf("{template: {spec: {bootstrap: {dataSecretName: for-%s}}}}", editor))
	}

	w.succeeds(t, "configmap", flags...)
	replaceNodes(operator)
	tasktest.Contains(t, w.failedRollout(t, flags...), "NodePool clusters/tenant is replacing its nodes")

	w.succeeds(t, "acknowledge", onlyTheHub)
	w.succeeds(t, "configmap", flags...)
	replaceNodes(owner)
	tasktest.Contains(t, w.succeeds(t, "configmap", append(flags, "-o", "json")...),
		"NodePool clusters/tenant (its owner edited it)")
}
