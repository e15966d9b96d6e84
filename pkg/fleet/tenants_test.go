package fleet_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	unavailable = `status: {conditions: [{type: Available, status: "False"}]}`
	available   = `status: {conditions: [{type: Available, status: "True"}]}`
	unknown     = `status: {conditions: [{type: Available, status: Unknown}]}`
	updating    = `status: {conditions: [{type: UpdatingPlatformMachineTemplate, status: "True"}]}`
	invalid     = `status: {conditions: [{type: ValidMachineConfig, status: "False"}]}`
	rehashed    = `metadata: {annotations: {hypershift.openshift.io/nodePoolCurrentConfig: other}}`
	replaced    = `spec: {template: {spec: {bootstrap: {dataSecretName: other}}}}`
	scaled      = `spec: {replicas: 9}`
	edited      = `spec: {release: {image: other}}`
)

func TestWhatCountsAsHarm(t *testing.T) {
	type step = func(*acm.Member)
	patch := func(kind string, patches ...string) step {
		return func(m *acm.Member) {
			for _, patch := range patches {
				m.Patch(kind, patch)
			}
		}
	}
	both := func(first, second step) step { return func(m *acm.Member) { first(m); second(m) } }
	const hosted, pool, replacing = "HostedCluster", "NodePool", "NodePool clusters/tenant is replacing its nodes"
	nothing, replace := patch(""), patch("MachineDeployment", replaced)
	noMachines := func(m *acm.Member) { m.Delete("MachineDeployment") }
	configWritten := func(ago time.Duration) step {
		return func(m *acm.Member) {
			m.PutYAML(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: clusters, name: kubelet,
			  managedFields: [{manager: kubectl, time: %q}]}}`, time.Now().Add(-ago).UTC().Format(time.RFC3339)))
		}
	}
	hasConfig := both(patch(pool, "spec: {config: [{name: kubelet}]}"), configWritten(time.Hour))
	observed := func(generation int) step {
		return patch(pool, edited, scaled,
			fmt.Sprintf(`status: {conditions: [{type: UpdatingConfig, status: "False", observedGeneration: %d}]}`, generation))
	}
	for name, c := range map[string]struct {
		before, duringSoak step
		harm               string
	}{
		"unhealthy":       {nothing, patch(hosted, unavailable), "HostedCluster clusters/tenant was healthy"},
		"Unknown":         {nothing, patch(hosted, unknown), "now has Available=Unknown"},
		"stays Degraded":  {nothing, patch(hosted, degraded), "may have hurt the tenants: HostedCluster clusters/tenant"},
		"always Degraded": {patch(hosted, degraded), nothing, ""},
		"was Degraded":    {patch(hosted, degraded), patch(hosted, unavailable), "now has Available=False"},
		"already sick":    {patch(hosted, unknown), patch(hosted, unavailable), ""},
		"upgrading":       {patch(hosted, `status: {conditions: [{type: Progressing, status: "True"}]}`), replace, ""},
		"new":             {patch(hosted, "status: null"), patch(hosted, unavailable), ""},
		"paused":          {patch(hosted, `spec: {pausedUntil: "true"}`), patch(hosted, unavailable), ""},
		"edited":          {nothing, patch(hosted, edited, unavailable), ""},
		"harmless edit":   {nothing, patch(hosted, "spec: {channel: fast}", unavailable), "now has Available=False"},
		"being deleted":   {nothing, patch(hosted, `metadata: {deletionTimestamp: "2000-01-01T00:00:00Z"}`, unavailable), ""},
		"made anew":       {nothing, patch(hosted, `metadata: {uid: other}`, unavailable), ""},
		"a blip": {nothing, func(m *acm.Member) {
			m.Patch(hosted, unavailable)
			after(settle-time.Second, func() { m.Patch(hosted, available) })
		}, ""},
		"a pod restarts": {nothing, func(m *acm.Member) {
			m.Patch(hosted, degraded)
			after(14*time.Minute, func() { m.Patch(hosted, available) })
		}, ""},

		"invalid":                      {nothing, patch(pool, invalid), "now has ValidMachineConfig=False"},
		"already invalid":              {patch(pool, invalid), nothing, ""},
		"replacing nodes":              {nothing, replace, replacing},
		"only hashes change":           {nothing, patch(pool, rehashed, updating), ""},
		"only the autoscaler":          {nothing, patch("MachineDeployment", scaled), ""},
		"no machines, and updating":    {noMachines, patch(pool, updating), replacing},
		"already replacing":            {patch(pool, updating), replace, ""},
		"pool edited":                  {nothing, both(patch(pool, edited), replace), ""},
		"pool scaled":                  {nothing, both(patch(pool, scaled), replace), replacing},
		"pool edited just before":      {observed(1), replace, ""},
		"pool edited long before":      {observed(2), replace, replacing},
		"its cluster edited":           {nothing, both(patch(hosted, edited), replace), ""},
		"its cluster edited elsewhere": {nothing, both(patch(hosted, "spec: {nodeSelector: {a: b}}"), replace), replacing},
		"its ConfigMap edited":         {hasConfig, both(configWritten(0), replace), ""},
		"its ConfigMap spoilt":         {hasConfig, both(configWritten(0), patch(pool, invalid)), ""},
		"its ConfigMap not edited":     {hasConfig, replace, replacing},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, "waves: [{name: canary, clusters: [canary], soak: 10m}]", func(f *fixture) {
				c.before(f.Member("canary"))
				// Just before the soak's last look.
				after(agentDelay+settle+10*time.Minute-time.Second, func() { c.duringSoak(f.Member("canary")) })
				if c.harm == "" {
					f.mustRun(imageA)
				} else {
					f.wantFailure(imageA, reason.Harm, c.harm, "nightshift rollout acknowledge --cluster canary")
				}
			})
		})
	}
}

func TestAWaveWhoseTenantsAreAllExcusedOpensNoOther(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		after(time.Minute, func() { f.Member("canary").Patch("HostedCluster", edited) })
		results, err := f.run(imageA)
		expect.Is(f.t, err, rollout.ErrTenantsUnchecked)
		tasktest.Equal(f.t, results[0].Excused, []string{
			"HostedCluster clusters/tenant (its owner edited it)",
			"NodePool clusters/tenant (its owner edited its HostedCluster)",
		})
		f.wantError(imageA, rollout.ErrTenantsUnchecked, "HostedCluster clusters/tenant")
		f.wantChanged(imageA, "canary")
		f.mustRun(imageB)
	})
	simulate(t, threeWaves, func(f *fixture) {
		f.Member("canary").AsOwner(func(tenants *acm.Tenants) { tenants.Delete(acm.Tenant.Name) })
		f.mustRun(imageA)
		tasktest.Contains(f.t, f.log.String(), "no tenants to watch on canary")
	})
}

func TestPodsThatRestartInTurnHoldNoClusterForEver(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		canary := f.Member("canary")
		canary.AsOwner(func(tenants *acm.Tenants) { tenants.Add("other", 0) })
		for i := range 20 {
			after(time.Duration(i)*4*time.Minute+time.Minute, func() {
				hosted := canary.List("HostedCluster")
				for j, status := range []string{degraded, available} {
					hosted[(i+j)%2].Object["status"] = sandbox.Objects(status)[0].Object["status"]
				}
				canary.Put(hosted...)
			})
		}
		after(82*time.Minute, func() { canary.Patch("HostedCluster", available) })
		began := time.Now()
		f.mustRun(imageA)
		tasktest.Equal(f.t, f.changes[1].at.Sub(began) < 80*time.Minute, true)
	})
}

func TestReplacedNodesAreNeverUndoneAndStopEveryLaterRollout(t *testing.T) {
	simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
		override := f.rollout.Override
		f.SetEffect(imageA.String(), acm.ReplacesNodes)
		f.wantReplacedNodes(imageA)
		f.wantError(imageA, rollout.ErrUnacknowledged)
		f.wantError(imageB, rollout.ErrUnacknowledged, "--cluster canary")
		_, err := override.Apply(f.t.Context(), imageB, "prod-1")
		expect.Is(f.t, err, rollout.ErrUnacknowledged)
		tasktest.Equal(f.t, len(f.changes), 1)
		tasktest.Equal(f.t, f.Member("canary").NodeReplacements(), 1)

		undo := rollout.Undo{Override: override, Confirm: func([]string) bool { return true }}
		tasktest.Must(undo.Run(f.t.Context(), "canary"))
		f.wantError(imageB, rollout.ErrUnacknowledged)
		tasktest.Equal(f.t, tasktest.Must(override.Acknowledge(f.t.Context(), f.all()...))[0].Image, imageA.String())
		tasktest.Equal(f.t, len(tasktest.Must(override.Acknowledge(f.t.Context(), f.all()...))), 0)
		f.mustRun(imageB)
	})
}

func TestAnAcknowledgedRolloutSoaksAgainAndGoesOn(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		after(50*time.Minute, func() { f.Member("canary").Patch("MachineDeployment", replaced) })
		f.wantReplacedNodes(imageA)
		tasktest.Must(f.rollout.Override.Acknowledge(f.t.Context(), "canary"))
		acknowledged := time.Now()
		f.mustRun(imageA)
		tasktest.Equal(f.t, f.changes[1].at.Sub(acknowledged), settle+time.Hour)
	})
}

func TestAFailureElsewhereUndoesNothingOnceNodesAreBeingReplaced(t *testing.T) {
	const oneWave = "{waves: [{name: all, selector: env=stage, parallel: 3}], onFailure: undo}"
	simulate(t, oneWave, func(f *fixture) {
		f.SetEffect(imageA.String(), acm.FailsInstall)
		f.Member("stage-3").SetAgent(time.Hour, false)
		after(time.Minute, func() { f.Member("stage-3").Patch("MachineDeployment", replaced) })
		f.wantReplacedNodes(imageA)
		tasktest.Equal(f.t, len(f.changes), 3)
	})
	simulate(t, oneWave, func(f *fixture) {
		f.SetEffect(imageA.String(), acm.FailsInstall)
		after(time.Minute, func() { f.refuse("/stage-3/apis/", http.StatusBadGateway) })
		f.wantFailure(imageA, reason.BadImage, "stage-3")
		tasktest.Equal(f.t, len(f.changes), 3)
		f.setIntercept(nil)
		f.wantFailure(imageA, reason.BackedOut, "stage-1, stage-2, stage-3")
	})
}

func TestHarmThatADeadRunDidNotSeeIsFoundByTheNext(t *testing.T) {
	for _, next := range []rollout.Image{imageA, imageB} {
		simulate(t, threeWaves, func(f *fixture) {
			f.SetEffect(imageA.String(), acm.ReplacesNodes)
			f.SetEffect(imageB.String(), acm.ReplacesNodes) // The next nightly has the same change.
			f.runFor(time.Minute, imageA)
			f.wantRunning(imageA, "canary")
			time.Sleep(2 * time.Hour)
			f.wantReplacedNodes(next)
			f.wantRunning(byDefault, f.all()[1:]...)
		})
	}
}

func TestReplacedNodesAreNotUndoneOnceAcknowledged(t *testing.T) {
	simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
		override := f.rollout.Override
		f.SetEffect(imageA.String(), acm.ReplacesNodes)
		f.wantReplacedNodes(imageA)
		tasktest.Must(override.Acknowledge(f.t.Context(), "canary"))
		f.SetEffect(imageA.String(), acm.FailsInstall)
		f.wantError(imageA, rollout.ErrReplacesNodes, "cluster canary")
		// The rerun has no undo to finish, so it goes as far as the failure again.
		f.wantFailure(imageA, reason.BadImage, "wave stage: cluster stage-")
		f.wantRunning(imageA, "canary")
		tasktest.Equal(f.t, f.Member("canary").NodeReplacements(), 1)

		override.DryRun = true
		undone := tasktest.Must(override.Undo(f.t.Context(), "canary"))
		cleared := tasktest.Must(override.Clear(f.t.Context(), "canary"))
		for _, result := range append(undone, cleared...) {
			tasktest.Contains(f.t, strings.Join(result.Warnings, " "), "going back may replace them again")
		}
	})
}

func TestTenantsThatAreFirstListedAfterTheChangeAreNotChecked(t *testing.T) {
	for ranFor, tooLate := range map[time.Duration]bool{time.Second: false, 10 * time.Minute: true} {
		simulate(t, threeWaves, func(f *fixture) {
			f.refuse("/canary/apis/hypershift", http.StatusForbidden)
			f.rollout.Options.AllowUncheckedTenants = true
			f.runFor(ranFor, imageA)
			f.setIntercept(nil)
			f.rollout.Options.AllowUncheckedTenants = false
			for range 2 {
				_, err := f.run(imageA)
				tasktest.Equal(f.t, errors.Is(err, rollout.ErrTenantsUnchecked), tooLate)
			}
		})
	}
}

func TestTheNextImageIsNotBlamedForWhatCameAfterASoak(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.mustRun(imageA)
		f.Member("canary").Patch("MachineDeployment", replaced)
		f.mustRun(imageB)
	})
}

func TestTryingTheCanaryFirstHidesNoHarm(t *testing.T) {
	for _, inWaves := range []rollout.Image{imageA, imageB} {
		simulate(t, threeWaves, func(f *fixture) {
			tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageA, "canary"))
			f.Member("canary").Patch("MachineDeployment", replaced)
			f.wantReplacedNodes(inWaves)
			f.wantRunning(byDefault, f.all()[1:]...)
		})
	}
}

func TestATenantThatFellSickUnderTheLastImageStopsTheNextAndDoesNotBlameIt(t *testing.T) {
	simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
		tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageA, "canary"))
		f.Member("canary").Patch("HostedCluster", unavailable)
		harm := f.harm(imageB)
		tasktest.Equal(f.t, harm.Uncertain && !errors.Is(harm, rollout.ErrBadImage), true)
		f.wantRunning(imageB, "canary")
	})
}

func TestHarmThatCannotBeRecordedIsFoundAgain(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.SetEffect(imageA.String(), acm.ReplacesNodes)
		const recording = "PATCH https://hub.invalid/api/v1/namespaces/canary/configmaps"
		after(time.Minute, func() { f.refuse(recording, http.StatusForbidden) })
		f.wantReplacedNodes(imageA)
		tasktest.Contains(f.t, f.log.String(), "the harm is not recorded")
		f.setIntercept(nil)
		f.wantReplacedNodes(imageA)
	})
}
