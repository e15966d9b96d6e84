package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const busyWaves = `
waves:
  - {name: canary, clusters: [canary], soak: 20m}
  - {name: stage, clusters: [stage-1, stage-2], soak: 10m}
  - {name: rest, selector: env=prod, parallel: 2}
onFailure: undo`

// forEachSeed runs a test on a busy fleet, with the default settling time.
func forEachSeed(t *testing.T, test func(*fixture, *rand.Rand)) {
	t.Parallel()
	seeds := uint64(1)
	if tasktest.Long() {
		seeds = 20
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulate(t, busyWaves, func(f *fixture) {
				f.rollout.Override.Settle, f.rollout.Options.Interval = 0, 2*time.Minute
				random := rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(t.Name())))))
				for _, name := range f.all() {
					keepBusy(f.Member(name), random)
					troubleOnce(f.Member(name), random)
				}
				test(f, random)
			})
		})
	}
}

func within(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

// keepBusy has owners scale, upgrade, delete and add tenants. The first is only ever scaled.
func keepBusy(m *acm.Member, random *rand.Rand) {
	m.AsOwner(func(tenants *acm.Tenants) { tenants.Add("busy", 2) })
	for i := range 6 {
		deeds := []func(*acm.Tenants){
			func(tenants *acm.Tenants) { tenants.Scale(acm.Tenant.Name) },
			func(tenants *acm.Tenants) { tenants.Scale("busy") },
			func(tenants *acm.Tenants) { tenants.Upgrade("busy") },
			func(tenants *acm.Tenants) { tenants.Delete("busy") },
			func(tenants *acm.Tenants) { tenants.Add(fmt.Sprint("new-", i), 1) },
		}
		deed := deeds[random.IntN(len(deeds))]
		after(within(random, 90*time.Minute), func() { m.AsOwner(deed) })
	}
}

// troubleOnce gives a cluster one kind of trouble, which passes well within the timeout.
func troubleOnce(m *acm.Member, random *rand.Rand) {
	from, length := within(random, 60*time.Minute), within(random, 5*time.Minute)
	switch kind := random.IntN(6); {
	case kind < 3:
		reply := []acm.ProxyReply{acm.TunnelDown, acm.APIDown, acm.AgentAway}[kind]
		after(time.Minute+from, func() { m.SetProxyReply(reply) })
		after(time.Minute+from+length, func() { m.SetProxyReply(acm.ProxyReply{}) })
	default:
		// It begins with the cluster's first job, whenever that is.
		trouble := []acm.Trouble{acm.Evicts, acm.RefusesPods, acm.RegistryDown}[kind-3]
		m.SetTrouble(trouble)
		var endOnceItHasBegun func()
		endOnceItHasBegun = func() {
			if len(m.List("Job")) == 0 {
				after(time.Minute, endOnceItHasBegun)
			} else {
				after(length, func() { m.SetTrouble(0) })
			}
		}
		endOnceItHasBegun()
	}
}

func TestAGoodImageReachesEveryCluster(t *testing.T) {
	for name, effect := range map[string]acm.Effect{
		"plain": 0, "with a CPO override": acm.RollsControlPlanes, "with other hashes": acm.RewritesHashes,
	} {
		t.Run(name, func(t *testing.T) {
			forEachSeed(t, func(f *fixture, _ *rand.Rand) {
				f.SetEffect(imageA.String(), effect)
				f.mustRun(imageA)
				f.wantChanged(imageA, f.all()...)
				f.wantRunning(imageA, f.all()...)
				f.wantSoaked(imageA)
			})
		})
	}
}

func TestABadImageNeverLeavesTheWaveInWhichItShows(t *testing.T) {
	for name, c := range map[string]struct {
		effect acm.Effect
		undone bool
	}{
		"fails to install": {acm.FailsInstall, true}, "applies and fails": {acm.AppliesAndFails, true},
		"crashes": {acm.Crashes, true}, "sickens": {acm.SickensTenants, true}, "invalidates": {acm.InvalidatesPools, true},
		"unpullable": {acm.Unpullable, false}, "degrades the addon": {acm.Degrades, false},
		"degrades tenants": {acm.DegradesTenants, false}, "replaces nodes": {acm.ReplacesNodes, false},
		"replaces them quietly": {acm.ReplacesNodesQuietly, false}, "rewrites specs": {acm.RewritesSpecs, false},
	} {
		t.Run(name, func(t *testing.T) {
			forEachSeed(t, func(f *fixture, random *rand.Rand) {
				// It shows on the canary, or only in the second wave.
				shows := random.IntN(2)
				f.rollout.Options.StillWanted = func(context.Context) error {
					if shows == 0 || strings.Contains(f.log.String(), "Wave stage") {
						f.SetEffect(imageA.String(), c.effect)
					}
					return nil
				}
				// Running it again must not get it any further.
				var failures []error
				for range 3 {
					failures = append(failures, f.failure(imageA))
				}
				for _, change := range f.changes {
					isLater := slices.ContainsFunc(f.rollout.Layout.Waves[shows+1:], func(wave fleet.Wave) bool {
						return slices.Contains(wave.Clusters, change.cluster)
					})
					tasktest.Equal(f.t, isLater, false)
				}
				if undone := f.requested("canary") == ""; undone != c.undone {
					f.t.Errorf("undone is %t, after: %v", undone, errors.Join(failures...))
				}
				for _, cluster := range f.all() {
					tasktest.Equal(f.t, f.Member(cluster).NodeReplacements() <= 1, true)
				}
			})
		})
	}
}
