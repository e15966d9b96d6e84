package acm_test

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestBadImagesAndRecovery(t *testing.T) {
	t.Parallel()
	cluster := tasktest.Sandbox(t).Konflux
	client := cluster.Client(sandbox.AdminToken, tasktest.Quick)
	agent := &acm.Agent{Hub: client, Hosting: client, Cluster: "mc-1", Default: "default", Degrades: "degrading"}
	node := acm.Node{Cluster: client, NeverAvailable: "unavailable"}
	agent.Install()
	ofFirst := func(kind, path string) string {
		return gjson.GetBytes(tasktest.Must(cluster.List(kind)[0].MarshalJSON()), path).String()
	}

	for _, c := range []struct{ image, available, degraded string }{
		{image: "unavailable", available: "0", degraded: "False"},
		{image: "degrading", available: "1", degraded: "True"},
		{image: "good", available: "1", degraded: "False"},
	} {
		cluster.PutYAML(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap,
 metadata: {namespace: mc-1, name: hypershift-override-images}, data: {hypershift-operator: %s}}`, c.image))
		for range 2 { // One pass runs the job, and the next the operator.
			agent.Step()
			node.Step()
		}
		tasktest.Equal(t, ofFirst("Deployment", "spec.template.spec.containers.0.image"), c.image)
		tasktest.Equal(t, ofFirst("Deployment", "status.updatedReplicas"), "1")
		tasktest.Equal(t, ofFirst("Deployment", "status.availableReplicas"), c.available)
		tasktest.Equal(t, ofFirst("ManagedClusterAddOn", "status.conditions.0.status"), c.degraded)
	}
}
