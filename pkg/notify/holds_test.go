package notify_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestAHeldClusterIsToldOnce(t *testing.T) {
	f := newQuietFixture(t)
	f.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: ReleasePlan,
 metadata: {namespace: ` + sandbox.SampleNamespace + `, name: hypershift-accepted,
  labels: {release.appstudio.openshift.io/auto-release: "false"}}, spec: {application: hypershift-operator}}`)
	const succeeded, failed, running = `"True"`, `"False", reason: Failed`, `"False", reason: Progressing`
	night := 0
	// promote takes each held cluster, followed by its override.
	promote := func(ending string, held ...string) {
		night++
		var holds konflux.Holds
		for i := 0; i < len(held); i += 2 {
			holds.Add(held[i], held[i+1], fmt.Sprint("it keeps ", held[i+1], " on night ", night), fmt.Sprint("n", night))
		}
		f.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release,
 metadata: {namespace: %s, name: night-%d, creationTimestamp: %q},
 spec: {releasePlan: hypershift-accepted, snapshot: hypershift-operator-118},
 status: {conditions: [{type: Released, status: %s}], artifacts: %s}}`,
			sandbox.SampleNamespace, night, f.now.Format(time.RFC3339), ending, holds.Artifacts()))
	}

	promote(succeeded, "mc-1", "fix-a", "mc-2", "fix-a")
	tasktest.Contains(t, f.after(time.Minute, "held: 2 clusters"),
		"n1 did not reach mc-1, mc-2: it keeps fix-a", "--cluster mc-1,mc-2 --nightly n1 --force")
	promote(succeeded, "mc-1", "fix-a", "mc-2", "fix-a")
	f.after(time.Minute)

	// Neither a rollout that did not get as far, nor an outage, nor the end of old Releases ends a hold.
	promote(failed, "mc-1", "fix-a")
	f.after(time.Minute, "broken: promotion")
	f.takeDown("ci", http.StatusForbidden, always)
	f.after(time.Minute)
	f.Intercept(nil)
	f.Konflux.Delete("Release")
	promote(failed, "mc-1", "fix-a")
	f.after(time.Minute)
	promote(succeeded, "mc-1", "fix-a", "mc-2", "fix-a")
	f.after(time.Minute, "mended: promotion")

	promote(running, "mc-3", "fix-a")
	f.after(time.Minute)
	promote(succeeded, "mc-1", "fix-a", "mc-2", "fix-b")
	told := f.after(time.Minute, "held: 1 cluster")
	tasktest.Contains(t, told, "--cluster mc-2 --nightly n7 --force")
	tasktest.Lacks(t, told, "mc-1")

	promote(succeeded)
	f.after(time.Minute)
	promote(succeeded, "mc-1", "fix-a")
	f.after(time.Minute, "held: 1 cluster")
}
