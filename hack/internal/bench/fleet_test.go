package bench

import (
	"os/exec"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// The times are far shorter than a real fleet's, which leaves the requests a larger share.
const threeWaves = `
waves:
  - {name: canary, clusters: [mc-0], soak: 10s}
  - {name: stage, selector: env=stage, parallel: 25, soak: 10s}
  - {name: rest, selector: env=prod, parallel: 50}
`

const allAtOnce = "waves: [{name: all, selector: env, parallel: 80}]"

func usualFleet(clusters int, settle time.Duration) fleetShape {
	return fleetShape{clusters: clusters, hostedClusters: 10, poolsOfEach: 1, waves: threeWaves, settle: settle}
}

// once keeps a benchmark from being run again for a larger b.N. Report its figures afterwards.
func once(b *testing.B) { compare(b, nil) }

func BenchmarkFleetSpeed(b *testing.B) {
	h := newHub(b, usualFleet(500, 5*time.Second))
	first := h.firstRollout()
	compare(b, map[string]func() cost{"again": h.rollOut, "status": h.status})
	first.report(b, "first")
	b.ReportMetric(first.wallSeconds/h.demand().Seconds(), "first-times-demand")
}

func BenchmarkFleetGrowth(b *testing.B) {
	small := newHub(b, usualFleet(500, 2*time.Second)).firstRollout()
	large := newHub(b, usualFleet(5000, 2*time.Second)).firstRollout()
	once(b)
	small.report(b, "500")
	large.report(b, "5000")
	b.ReportMetric(large.requests/small.requests, "times-requests")
	b.ReportMetric(large.cpuSeconds/small.cpuSeconds, "times-cpu")
}

func BenchmarkFleetOfManyTenants(b *testing.B) {
	shape := fleetShape{clusters: 80, hostedClusters: 500, poolsOfEach: 3, waves: allAtOnce, settle: 2 * time.Second}
	first := newHub(b, shape).firstRollout()
	once(b)
	first.report(b, "first")
}

func BenchmarkFleetAtTheTenantLimit(b *testing.B) {
	shape := fleetShape{clusters: 1, hostedClusters: 2000, poolsOfEach: 1, waves: allAtOnce, settle: 2 * time.Second}
	first := newHub(b, shape).firstRollout()

	shape.hostedClusters, shape.poolsOfEach = 667, 3
	over := newHub(b, shape)
	refused := exec.CommandContext(b.Context(), over.program, over.rolloutArgs...)
	refused.Env = []string{"HOME=" + b.TempDir()}
	said, err := refused.CombinedOutput()
	tasktest.ErrorContains(b, err, "exit status 1")
	tasktest.Contains(b, string(said), "cluster mc-0", "2001 NodePools", "at most 2000")
	tasktest.Equal(b, over.members.Member("mc-0").Running(), over.members.Default)

	once(b)
	first.report(b, "first")
}
