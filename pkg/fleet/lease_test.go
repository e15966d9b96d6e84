package fleet_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestANewerRolloutWaitsForALiveOneAndTakesOverFromADeadOne(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		var first sync.WaitGroup
		first.Go(func() { f.mustRun(imageA) })
		time.Sleep(time.Minute)
		f.mustRun(imageB)
		first.Wait()
		isOfB := func(c change) bool { return c.image == imageB.String() }
		tasktest.Equal(f.t, slices.IndexFunc(f.changes, isOfB), len(f.all()))
		tasktest.Contains(f.t, f.log.String(), "a rollout of another image is under way: "+imageA.Digest)
	})
	simulate(t, threeWaves, func(f *fixture) {
		tasktest.Equal(f.t, f.runUntilKilled(150, imageA), true)
		killed := time.Now()
		f.mustRun(imageB)
		f.wantSoaked(imageB)
		if waited := f.changes[1].at.Sub(killed); waited < 10*time.Minute || waited > 20*time.Minute {
			f.t.Errorf("it waited for %s, and the lease lasts for 15m", waited)
		}
	})
}

func TestARunWhoseLeaseHasExpiredStops(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		after(10*time.Minute, func() {
			f.Hub.Patch("Lease", fmt.Sprintf(`spec: {holderIdentity: other/run, leaseDurationSeconds: 86400, renewTime: %q}`,
				time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")))
		})
		f.wantFailure(imageA, reason.LeaseLost)
		f.wantChanged(imageA, "canary")
		tasktest.Contains(f.t, fmt.Sprint(f.Hub.List("Lease")[0]), "other/run")
	})
}

func TestADryRunSaysIfTheLeaseCannotBeTaken(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.rollout.Override.DryRun = true
		f.mustRun(imageA)
		tasktest.Lacks(f.t, f.log.String(), "would not begin")
		f.refuse("/leases", http.StatusForbidden)
		f.mustRun(imageA)
		tasktest.Contains(f.t, f.log.String(), "would not begin now: taking the Lease")
	})
}

func (f *fixture) leaseHolder() string {
	holder, _, _ := unstructured.NestedString(f.Hub.List("Lease")[0].Object, "spec", "holderIdentity")
	return holder
}

func TestStoppingASecondRunOfTheImageLeavesTheLease(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		var first sync.WaitGroup
		first.Go(func() { f.mustRun(imageA) })
		time.Sleep(11 * time.Minute)
		f.runFor(time.Minute, imageA)
		tasktest.Contains(f.t, f.leaseHolder(), imageA.Digest)
		first.Wait()
		tasktest.Equal(f.t, f.leaseHolder(), "")
	})
}

func TestTheHoldersClockDoesNotCount(t *testing.T) {
	const aliveFor = 2 * time.Hour
	for _, skew := range []time.Duration{-time.Hour, 0, 9 * time.Hour} {
		simulate(t, threeWaves, func(f *fixture) {
			began := time.Now()
			renew := func() {
				f.Hub.PutYAML(fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease,
				  metadata: {namespace: default, name: nightshift-rollout},
				  spec: {holderIdentity: other/run, leaseDurationSeconds: 900, renewTime: %q}}`,
					time.Now().Add(skew).UTC().Format(metav1.RFC3339Micro)))
			}
			renew()
			for at := 4 * time.Minute; at <= aliveFor; at += 4 * time.Minute {
				after(at+time.Second, renew)
			}
			after(29*time.Minute, func() { f.refuse("hub.invalid", http.StatusServiceUnavailable) })
			after(36*time.Minute, func() { f.setIntercept(nil) })
			f.mustRun(imageA)
			if waited := f.changes[0].at.Sub(began) - aliveFor; waited < 15*time.Minute || waited > 26*time.Minute {
				f.t.Errorf("with a clock that is off by %s, it began %s after the last renewal", skew, waited)
			}
		})
	}
}
