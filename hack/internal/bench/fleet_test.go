package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// The times are far shorter than a real fleet's, which leaves the requests a larger share.
const (
	fleetWaves = `
waves:
  - {name: canary, clusters: [mc-0], soak: 10s}
  - {name: stage, selector: env=stage, parallel: 25, soak: 10s}
  - {name: rest, selector: env=prod, parallel: 50}
`
	fleetSettle            = 5 * time.Second
	fleetSize, stageSize   = 500, 50
	tenantsOfEach          = 10
	fleetToken, fleetDelay = "rollout", 50 * time.Millisecond
)

const healthyTenant = `{apiVersion: hypershift.openshift.io/v1beta1, kind: HostedCluster,
 metadata: {namespace: clusters, name: tenant-%[1]d}, status: {conditions: [{type: Available, status: "True"}]}}
---
{apiVersion: hypershift.openshift.io/v1beta1, kind: NodePool, metadata: {namespace: clusters, name: tenant-%[1]d},
 spec: {clusterName: tenant-%[1]d}, status: {conditions: [{type: UpdatingConfig, status: "False"}]}}`

// newFleet gives fleetToken the sample's rights, on the hub and on each cluster.
func newFleet(b *testing.B, ownImage string) *acm.Fleet {
	root, _ := checkout.Find()
	sample := tasktest.ReadFile(b, root.Path("pipelines", "nightly-rollout", "samples", "rbac-hub.yaml"))
	var rules []rbacv1.PolicyRule
	for _, object := range sandbox.Objects(string(sample)) {
		var role rbacv1.Role
		tasktest.NoError(b, json.Unmarshal(tasktest.Must(object.MarshalJSON()), &role))
		rules = append(rules, role.Rules...)
	}
	clusters := &acm.Fleet{Hub: sandbox.NewCluster(), Default: ownImage}
	clusters.Hub.Grant(fleetToken, rules...)
	for i := range fleetSize {
		labels := "env: prod"
		if i < stageSize {
			labels = "env: stage"
		}
		member := clusters.Add(fmt.Sprint("mc-", i), labels)
		member.Grant(fleetToken, rules...)
		for tenant := 1; tenant < tenantsOfEach; tenant++ {
			member.PutYAML(fmt.Sprintf(healthyTenant, tenant))
		}
	}
	return clusters
}

// demandOf returns how long a rollout would take if requests took no time.
func demandOf(layout fleet.Layout) (demand time.Duration) {
	for _, wave := range layout.Waves {
		turns := (len(wave.Clusters) + wave.Parallel - 1) / wave.Parallel
		demand += time.Duration(turns)*fleetSettle + wave.Soak.Duration
	}
	return demand
}

// The first rollout is made only once, as it takes minutes.
func BenchmarkFleet(b *testing.B) {
	s, sample := tasktest.Sample(b)
	clusters := newFleet(b, s.Registry.Host+"/mce/operator:1")
	var requests atomic.Int64
	// Two of the sandbox's listeners serve the hub and its proxy, which the agents reach with no delay.
	s.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		time.Sleep(fleetDelay)
		switch server {
		case "konflux":
			next = clusters.Hub
		case "ci":
			next = clusters
		}
		next.ServeHTTP(w, r)
	})
	program := command(b)
	reach := []string{
		"--kubeconfig=" + s.WriteFile("hub", s.Konflux.Kubeconfig(fleetToken)),
		"--cluster-proxy=" + s.CI.Client(fleetToken, tasktest.Quick).Server(),
	}
	run := func(args ...string) cost { return measure(b, nil, program, append(args, reach...)...) }
	waves := s.WriteFile("waves.yaml", []byte(fleetWaves))
	roll := func() cost {
		return run("rollout", "configmap", "--waves="+waves, "--image="+sample.Image, "--settle="+fleetSettle.String())
	}

	first, firstRequests := roll(), requests.Load()
	plan := tasktest.Must(fleet.ParsePlan([]byte(fleetWaves)))
	layout := tasktest.Must(plan.Resolve(b.Context(), clusters.Hub.Client(fleetToken, tasktest.Quick)))
	tasktest.Equal(b, len(layout.Clusters()), fleetSize)
	for _, name := range layout.Clusters() {
		tasktest.Equal(b, clusters.Member(name).Running(), sample.Image)
	}
	compare(b, map[string]func() cost{"again": roll, "status": func() cost { return run("rollout", "status") }})
	b.ReportMetric(first.wallSeconds, "first-wall-s")
	b.ReportMetric(first.cpuSeconds, "first-cpu-s")
	b.ReportMetric(first.peakMiB, "first-MiB")
	b.ReportMetric(float64(firstRequests), "first-requests")
	b.ReportMetric(first.wallSeconds/demandOf(layout).Seconds(), "first-times-demand")
}
