package acm

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
)

// firstImage is the path of the image in a Job or a Deployment.
const firstImage = "spec.template.spec.containers.0.image"

// Trouble is something that keeps a job from succeeding, whatever its image.
type Trouble int

// The zero value is no trouble.
const (
	// Evicts ends each job's pod while it runs.
	Evicts Trouble = iota + 1
	// RefusesPods keeps a job from getting a pod, as a quota does. It fails at its deadline.
	RefusesPods
	// RegistryDown keeps a job's pod waiting for its image.
	RegistryDown
)

// Node does for a sandbox's cluster what Kubernetes does for a real one: it runs jobs, deployments and pods.
type Node struct {
	Cluster *kube.Client
	// An image can be Unpullable, fail its install job, or crash as a deployment.
	Unpullable, FailsInstall, Crashes string
	// NeverAvailable is an image whose deployment is fully updated, but has no available replica.
	NeverAvailable string
	Trouble        Trouble
}

// Step is one pass.
func (n Node) Step() {
	cluster := api{n.Cluster}
	for _, job := range cluster.list("Job", "") {
		n.runJob(job)
	}
	for _, deployment := range cluster.list("Deployment", "") {
		n.runDeployment(deployment)
	}
	for _, pod := range cluster.list("Pod", "") {
		if !pod.Get("status").Exists() && pod.Get("spec.containers.0.image").Str != n.Unpullable {
			cluster.setStatus("Pod", refOf(pod), `{conditions: [{type: Ready, status: "True"}]}`)
		}
	}
}

// runJob leaves alone a job whose status someone else has written.
func (n Node) runJob(job gjson.Result) {
	cluster, ref, image := api{n.Cluster}, refOf(job), job.Get(firstImage).Str
	age := time.Since(job.Get("metadata.creationTimestamp").Time())
	status := job.Get("status")
	if status.Get("conditions").Exists() || (status.Exists() && !status.Get("startTime").Exists()) {
		return
	}
	putPod := func(phase, state string) {
		cluster.put("Pod", ref, "labels: {job-name: "+ref.Name+"}", fmt.Sprintf(
			`spec: {containers: [{name: c, image: %q}]}, status: {%s, containerStatuses: [{name: c, state: {%s}}]}`,
			image, phase, state))
	}
	backOff := func(cause string) {
		putPod("phase: Pending", fmt.Sprintf("waiting: {reason: ImagePullBackOff, message: %q}",
			fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", image, cause)))
		cluster.setStatus("Job", ref, "{active: 1, startTime: %s}", job.Get("metadata.creationTimestamp").Raw)
	}
	const ended = `{active: null, %s, conditions: [{type: %s, status: "True", reason: %s}]}`
	switch {
	case status.Exists() && age >= time.Duration(job.Get("spec.activeDeadlineSeconds").Int())*time.Second:
		cluster.remove("Pod", cluster.get("Pod", ref))
		// Only pods are counted, and it may have had none.
		failed := cmp.Or(status.Get("active").Raw, "null")
		cluster.setStatus("Job", ref, ended, "failed: "+failed, "Failed", "DeadlineExceeded")
	case n.Trouble == RefusesPods:
		cluster.setStatus("Job", ref, "{startTime: %s}", job.Get("metadata.creationTimestamp").Raw)
	case n.Trouble == RegistryDown:
		backOff("received unexpected HTTP status: 503 Service Unavailable")
	case image == n.Unpullable:
		backOff("manifest unknown")
	case n.Trouble == Evicts:
		putPod("phase: Failed, reason: Evicted", "waiting: null, terminated: {exitCode: 137, reason: Error}")
		cluster.setStatus("Job", ref, ended, "failed: 1", "Failed", "BackoffLimitExceeded")
	case image == n.FailsInstall:
		putPod("phase: Failed", "waiting: null, terminated: {exitCode: 1, reason: Error}")
		cluster.setStatus("Job", ref, ended, "failed: 1", "Failed", "BackoffLimitExceeded")
	default:
		if status.Exists() {
			cluster.remove("Pod", cluster.get("Pod", ref))
		}
		cluster.setStatus("Job", ref, ended, "succeeded: 1", "Complete", "CompletionsReached")
	}
}

func (n Node) runDeployment(deployment gjson.Result) {
	cluster, ref, image := api{n.Cluster}, refOf(deployment), deployment.Get(firstImage).Str
	generation := deployment.Get("metadata.generation").Int()
	observed := deployment.Get("status.observedGeneration")
	if observed.Exists() && observed.Int() == generation {
		return
	}
	newPod := kube.Ref{Namespace: ref.Namespace, Name: ref.Name + "-new"}
	if pod := cluster.get("Pod", newPod); pod.Exists() {
		cluster.remove("Pod", pod)
	}
	replicas, available := 1, 1
	switch image {
	case n.Crashes:
		replicas = 2 // The old one stays, and is the one that is available.
		cluster.put("Pod", newPod, "", fmt.Sprintf(`spec: {containers: [{name: c, image: %q}]}, status: {containerStatuses:
 [{name: c, restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}}}]}`, image))
	case n.NeverAvailable:
		available = 0
	}
	const status = "{observedGeneration: %d, replicas: %d, updatedReplicas: 1, availableReplicas: %d}"
	cluster.setStatus("Deployment", ref, status, generation, replicas, available)
}
