package fleet_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	unavailable = `status: {conditions: [{type: Available, status: "False"}]}`
	available   = `status: {conditions: [{type: Available, status: "True"}]}`
	unknown     = `status: {conditions: [{type: Available, status: Unknown}]}`
	updating    = `status: {conditions: [{type: UpdatingPlatformMachineTemplate, status: "True"}]}`
	replaced    = `metadata: {annotations: {hypershift.openshift.io/nodePoolCurrentConfig: other}}`
	edited      = `spec: {replicas: 9}`
)

func TestWhatCountsAsHarm(t *testing.T) {
	patch := func(kind string, patches ...string) func(*acm.Member) {
		return func(m *acm.Member) {
			for _, patch := range patches {
				m.Patch(kind, patch)
			}
		}
	}
	nothing := patch("")
	const hosted, pool = "HostedCluster", "NodePool"
	for name, c := range map[string]struct {
		before, duringSoak func(*acm.Member)
		harm               string
	}{
		"unhealthy":     {nothing, patch(hosted, unavailable), "HostedCluster clusters/tenant was healthy"},
		"Degraded":      {nothing, patch(hosted, degraded), "now has Degraded=True"},
		"Unknown":       {nothing, patch(hosted, unknown), "now has Available=Unknown"},
		"already sick":  {patch(hosted, degraded), patch(hosted, unavailable), ""},
		"new":           {patch(hosted, "status: null"), patch(hosted, unavailable), ""},
		"paused":        {patch(hosted, `spec: {pausedUntil: "true"}`), patch(hosted, unavailable), ""},
		"edited":        {nothing, patch(hosted, edited, unavailable), ""},
		"being deleted": {nothing, patch(hosted, `metadata: {deletionTimestamp: "2000-01-01T00:00:00Z"}`, unavailable), ""},
		"made anew":     {nothing, patch(hosted, `metadata: {uid: other}`, unavailable), ""},
		"a blip": {nothing, func(m *acm.Member) {
			m.Patch(hosted, unavailable)
			after(settle-time.Second, func() { m.Patch(hosted, available) })
		}, ""},

		"replacing nodes":   {nothing, patch(pool, updating), "NodePool clusters/tenant is replacing its nodes"},
		"has replaced them": {nothing, patch(pool, replaced), "has changed"},
		"already replacing": {patch(pool, updating), nothing, ""},
		"pool edited":       {nothing, patch(pool, edited, updating), ""},
		"pool edited just before": {
			patch(pool, edited, `spec: {replicas: 8}`,
				`status: {conditions: [{type: UpdatingConfig, status: "False", observedGeneration: 1}]}`),
			patch(pool, updating), "",
		},
		"pool edited long before": {
			patch(pool, edited, `spec: {replicas: 8}`,
				`status: {conditions: [{type: UpdatingConfig, status: "False", observedGeneration: 2}]}`),
			patch(pool, updating), "is replacing its nodes",
		},
		"its cluster edited": {nothing, func(m *acm.Member) { m.Patch(hosted, edited); m.Patch(pool, updating) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, threeWaves, func(f *fixture) {
				c.before(f.Member("canary"))
				// Just before the soak's last look.
				after(agentDelay+settle+time.Hour-time.Second, func() { c.duringSoak(f.Member("canary")) })
				if c.harm == "" {
					f.mustRun(imageA)
					return
				}
				f.wantFailure(imageA, c.harm, "nightshift rollout acknowledge --cluster canary")
				f.wantChanged(imageA, "canary")
			})
		})
	}
}

func TestReplacedNodesAreNeverUndoneAndStopEveryLaterRollout(t *testing.T) {
	simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
		override := f.rollout.Override
		f.SetEffect(imageA.String(), acm.ReplacesNodes)
		f.wantFailure(imageA, "is replacing its nodes", "it is not undone")
		f.wantFailure(imageA, "until a person has acknowledged")
		f.wantFailure(imageB, "hurt the tenants of canary", "until a person has acknowledged")
		_, err := override.Apply(f.t.Context(), imageB, "prod-1")
		tasktest.Equal(f.t, errors.Is(err, rollout.ErrUnacknowledged), true)
		tasktest.Equal(f.t, len(f.changes), 1)
		tasktest.Equal(f.t, f.Member("canary").NodeReplacements(), 1)

		tasktest.Must(override.Undo(f.t.Context(), "canary"))
		f.wantFailure(imageB, "until a person has acknowledged")
		tasktest.Equal(f.t, tasktest.Must(override.Acknowledge(f.t.Context(), f.all()...))[0].Image, imageA.String())
		tasktest.Equal(f.t, len(tasktest.Must(override.Acknowledge(f.t.Context(), f.all()...))), 0)
		f.mustRun(imageB)
	})
}

func TestAnAcknowledgedRolloutSoaksAgainAndGoesOn(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		after(50*time.Minute, func() { f.Member("canary").Patch("NodePool", updating) })
		f.wantFailure(imageA, "is replacing its nodes")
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
		after(time.Minute, func() { f.Member("stage-3").Patch("NodePool", updating) })
		f.wantFailure(imageA, "it is not undone")
		tasktest.Equal(f.t, len(f.changes), 3)
	})
	simulate(t, oneWave, func(f *fixture) {
		f.SetEffect(imageA.String(), acm.FailsInstall)
		after(time.Minute, func() { f.refuse("/stage-3/apis/", http.StatusBadGateway) })
		f.wantFailure(imageA, "not known whether that is safe")
		tasktest.Equal(f.t, len(f.changes), 3)
		f.setIntercept(nil)
		f.wantFailure(imageA, "was undone on stage-1, stage-2, stage-3")
	})
}

func TestHarmThatADeadRunDidNotSeeIsFoundByTheNext(t *testing.T) {
	for _, next := range []rollout.Image{imageA, imageB} {
		simulate(t, threeWaves, func(f *fixture) {
			f.SetEffect(imageA.String(), acm.ReplacesNodes)
			f.runFor(time.Minute, imageA)
			f.wantRunning(imageA, "canary")
			time.Sleep(2 * time.Hour)
			f.wantFailure(next, "is replacing its nodes")
			f.wantRunning(byDefault, f.all()[1:]...)
		})
	}
}

func TestReplacedNodesAreNotUndoneOnceAcknowledged(t *testing.T) {
	simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
		override := f.rollout.Override
		f.SetEffect(imageA.String(), acm.ReplacesNodes)
		f.wantFailure(imageA, "is replacing its nodes")
		tasktest.Must(override.Acknowledge(f.t.Context(), "canary"))
		f.SetEffect(imageA.String(), acm.FailsInstall)
		f.wantFailure(imageA, "the install job failed", "nothing was undone, as cluster canary: the image has replaced")
		// The rerun has no undo to finish, so it goes as far as the failure again.
		f.wantFailure(imageA, "wave stage: cluster stage-")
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
	simulate(t, threeWaves, func(f *fixture) {
		f.SetEffect(imageA.String(), acm.ReplacesNodes)
		f.refuse("/canary/apis/hypershift", http.StatusForbidden)
		f.wantFailure(imageA, "on canary the tenants were not checked")
		f.setIntercept(nil)
		for range 2 {
			f.wantFailure(imageA, "on canary the tenants were not checked")
		}
		tasktest.Contains(f.t, f.log.String(), "listed only after the change")
		f.wantChanged(imageA, "canary")
	})
	// The agent has not acted yet, so the note still comes in time.
	simulate(t, threeWaves, func(f *fixture) {
		f.refuse("/canary/apis/hypershift", http.StatusForbidden)
		f.runFor(time.Second, imageA)
		f.setIntercept(nil)
		f.mustRun(imageA)
	})
}

func TestARolloutWithoutWavesIsNotBlamedForWhatComesAfterIt(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageA, "canary"))
		f.Member("canary").Patch("NodePool", replaced)
		f.mustRun(imageB)
	})
}

func TestARolloutWithoutWavesEndsNoSoak(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.runFor(time.Second, imageA)
		tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageA, "canary"))
		f.Member("canary").Patch("NodePool", updating)
		f.wantFailure(imageA, "is replacing its nodes")
	})
}

func TestHarmThatCannotBeRecordedIsFoundAgain(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.SetEffect(imageA.String(), acm.ReplacesNodes)
		const recording = "PATCH https://hub.invalid/api/v1/namespaces/canary/configmaps"
		after(time.Minute, func() { f.refuse(recording, http.StatusForbidden) })
		f.wantFailure(imageA, "is replacing its nodes")
		tasktest.Contains(f.t, f.log.String(), "the harm is not recorded")
		f.setIntercept(nil)
		f.wantFailure(imageA, "is replacing its nodes")
	})
}
