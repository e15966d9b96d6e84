package acm

import (
	"fmt"

	"github.com/nightshift/nightshift/pkg/kube"
)

// Node does for a sandbox's cluster what Kubernetes does for a real one: it runs jobs, deployments and pods.
type Node struct {
	Cluster *kube.Client
	// An image can be Unpullable, fail its install job, or crash as a deployment.
	Unpullable, FailsInstall, Crashes string
}

// Step is one pass.
func (n Node) Step() {
	cluster := api{n.Cluster}
	for _, job := range cluster.list("Job", "") {
		switch ref, image := refOf(job), job.Get("spec.template.spec.containers.0.image").Str; {
		case job.Get("status").Exists():
		case image == n.Unpullable:
			cluster.put("Pod", ref, "labels: {job-name: "+ref.Name+"}", fmt.Sprintf(`spec: {containers: [{name: c, image: %q}]},
 status: {containerStatuses: [{name: c, state: {waiting: {reason: ImagePullBackOff}}}]}`, image))
			cluster.setStatus("Job", ref, "{active: 1}")
		case image == n.FailsInstall:
			cluster.setStatus("Job", ref, "{failed: 1}")
		default:
			cluster.setStatus("Job", ref, "{succeeded: 1}")
		}
	}
	for _, deployment := range cluster.list("Deployment", "") {
		replicas, generation := 1, deployment.Get("metadata.generation").Int()
		if deployment.Get("spec.template.spec.containers.0.image").Str == n.Crashes {
			replicas = 2 // The old one stays, and is the one that is available.
		}
		if observed := deployment.Get("status.observedGeneration"); !observed.Exists() || observed.Int() != generation {
			cluster.setStatus("Deployment", refOf(deployment), "{observedGeneration: %d, replicas: %d, updatedReplicas: 1, availableReplicas: 1}", generation, replicas)
		}
	}
	for _, pod := range cluster.list("Pod", "") {
		if !pod.Get("status").Exists() && pod.Get("spec.containers.0.image").Str != n.Unpullable {
			cluster.setStatus("Pod", refOf(pod), `{conditions: [{type: Ready, status: "True"}]}`)
		}
	}
}
