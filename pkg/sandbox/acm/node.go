package acm

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
)

// firstImage is the path of the image in a Job or a Deployment.
const firstImage = "spec.template.spec.containers.0.image"

// Node does for a sandbox's cluster what Kubernetes does for a real one: it runs jobs, deployments and pods.
type Node struct {
	Cluster *kube.Client
	// An image can be Unpullable, fail its install job, or crash as a deployment.
	Unpullable, FailsInstall, Crashes string
	// NeverAvailable is an image whose deployment is fully updated, but has no available replica.
	NeverAvailable string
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

func (n Node) runJob(job gjson.Result) {
	if job.Get("status").Exists() {
		return
	}
	cluster, ref, image := api{n.Cluster}, refOf(job), job.Get(firstImage).Str
	switch image {
	case n.Unpullable:
		cluster.put("Pod", ref, "labels: {job-name: "+ref.Name+"}", fmt.Sprintf(`spec: {containers: [{name: c, image: %q}]},
 status: {containerStatuses: [{name: c, state: {waiting: {reason: ImagePullBackOff}}}]}`, image))
		cluster.setStatus("Job", ref, "{active: 1}")
	case n.FailsInstall:
		cluster.setStatus("Job", ref, "{failed: 1}")
	default:
		cluster.setStatus("Job", ref, "{succeeded: 1}")
	}
}

func (n Node) runDeployment(deployment gjson.Result) {
	generation := deployment.Get("metadata.generation").Int()
	observed := deployment.Get("status.observedGeneration")
	if observed.Exists() && observed.Int() == generation {
		return
	}
	replicas, available := 1, 1
	switch deployment.Get(firstImage).Str {
	case n.Crashes:
		replicas = 2 // The old one stays, and is the one that is available.
	case n.NeverAvailable:
		available = 0
	}
	const status = "{observedGeneration: %d, replicas: %d, updatedReplicas: 1, availableReplicas: %d}"
	api{n.Cluster}.setStatus("Deployment", refOf(deployment), status, generation, replicas, available)
}
