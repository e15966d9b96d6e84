package fleet_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestWavesGoInOrderAndAFinishedRolloutPassesAtOnce(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		began := time.Now()
		results, err := f.run(imageA)
		tasktest.NoError(f.t, err)
		f.wantChanged(imageA, f.all()...)
		f.wantRunning(imageA, f.all()...)
		f.wantSoaked(imageA)
		// One cluster, three in twos, and two at once.
		tasktest.Equal(f.t, time.Since(began), 4*(agentDelay+settle)+90*time.Minute)
		tasktest.Equal(f.t, results[3].Wave+" "+string(results[3].State), "stage verified")
		tasktest.Contains(f.t, f.log.String(), "Wave canary, 1 of 1 done: canary: verified; 1h0m0s of soak left",
			"Wave canary, 1 of 1 done: 10m0s of soak left", " of 3 done: stage-3: requested")
		tasktest.Lacks(f.t, f.log.String(), "Waiting for")

		began = time.Now()
		f.mustRun(imageA)
		tasktest.Equal(f.t, time.Since(began), 0)
		f.mustRun(imageB)
		f.wantSoaked(imageB)
	})
}

func TestADryRunChangesNothing(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.rollout.Override.DryRun = true
		for _, result := range tasktest.Must(f.run(imageA)) {
			tasktest.Equal(f.t, result.State, rollout.Planned)
			tasktest.Contains(f.t, result.Diff, imageA.String())
		}
		tasktest.Equal(f.t, len(f.Hub.List("ConfigMap"))+len(f.Hub.List("Lease")), 0)
	})
}

func TestOnlyWatchedTimeIsSoak(t *testing.T) {
	// The hub is told after every third look, so the first run loses a little too.
	leftAfter := map[time.Duration]time.Duration{time.Second: time.Hour, 34 * time.Minute: 30 * time.Minute}
	for watched, left := range leftAfter {
		simulate(t, threeWaves, func(f *fixture) {
			f.runFor(agentDelay+settle+watched, imageA)
			time.Sleep(2 * time.Hour)
			began := time.Now()
			f.mustRun(imageA)
			tasktest.Equal(f.t, f.changes[1].at.Sub(began), left)
		})
	}
	simulate(t, threeWaves, func(f *fixture) {
		began := time.Now()
		after(20*time.Minute, func() { f.Member("canary").SetProxyReply(acm.APIDown) })
		after(30*time.Minute, func() { f.Member("canary").SetProxyReply(acm.ProxyReply{}) })
		f.mustRun(imageA)
		if took := f.changes[1].at.Sub(began); took < 70*time.Minute {
			f.t.Errorf("the second wave began after %s, though the canary could not be seen for ten minutes", took)
		}
	})
}

const (
	degraded = `status: {conditions: [{type: Degraded, status: "True", reason: OperatorNotAllAvailableReplicas}]}`
	healthy  = `status: {conditions: [{type: Degraded, status: "False"}]}`
)

func (f *fixture) degradeFor(lasting time.Duration) {
	f.Hub.Patch("ManagedClusterAddOn", degraded)
	after(lasting, func() { f.Hub.Patch("ManagedClusterAddOn", healthy) })
}

func TestAClusterThatDoesNotStayVerifiedSoaksAgain(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		began := time.Now()
		after(50*time.Minute, func() { f.degradeFor(6 * time.Minute) })
		f.runFor(55*time.Minute, imageA) // It has seen that, and the rerun will not.
		time.Sleep(10 * time.Minute)
		f.mustRun(imageA)
		tasktest.Equal(f.t, f.changes[1].at.Sub(began), 65*time.Minute+settle+time.Hour)
	})
	simulate(t, threeWaves, func(f *fixture) {
		for i := range time.Duration(3) {
			after((i+1)*30*time.Minute, func() { f.degradeFor(6 * time.Minute) })
		}
		f.wantFailure(imageA, reason.NotWorking, "canary")
		f.wantChanged(imageA, "canary")
	})
}

func TestWhatHasShownTooLittleOpensNoWave(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		delete(f.rollout.Override.Hosting, "stage-2")
		f.wantError(imageA, rollout.ErrUnreachable, "stage-2")
		f.wantChanged(imageA)
		f.rollout.Options.AllowUnverified = true
		f.wantError(imageA, rollout.ErrUnverified, "wave stage", "stage-2")
		f.wantChanged(imageA, slices.Concat(inWaves[:2]...)...)
	})
	simulate(t, threeWaves, func(f *fixture) {
		f.refuse("/prod-2/apis/cluster.x-k8s.io", http.StatusForbidden)
		f.wantError(imageA, rollout.ErrTenantsUnchecked, "prod-2", "machinesets")
		f.refuse("hub.invalid/api/v1/configmaps", http.StatusForbidden)
		f.wantError(imageA, rollout.ErrTenantsUnchecked, "configmaps")
		f.wantChanged(imageA)
		f.rollout.Options.AllowUncheckedTenants = true
		f.mustRun(imageA)
		f.wantSoaked(imageA)
	})
}

func TestHeldClusters(t *testing.T) {
	older, newer := imageA, imageB
	older.Nightly, newer.Nightly = "1.0.0-0.nightly-1999-01-01-000000", "1.0.0-0.nightly-1999-02-01-000000"
	hotfix := imageOf("c")
	for name, c := range map[string]struct {
		has      rollout.Image
		clusters []string
		want     error
	}{
		"the first wave has a newer nightly": {newer, inWaves[0], rollout.ErrSuperseded},
		"the first wave has a hotfix":        {hotfix, inWaves[0], rollout.ErrHeld},
		"a later wave has a newer nightly":   {newer, inWaves[1], rollout.ErrHeld},
		"one cluster has a newer nightly":    {newer, []string{"stage-2"}, nil},
		"one cluster has a hotfix":           {hotfix, []string{"stage-1"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, threeWaves, func(f *fixture) {
				tasktest.Must(f.rollout.Override.Apply(f.t.Context(), c.has, c.clusters...))
				results, err := f.run(older)
				tasktest.Equal(f.t, errors.Is(err, c.want), true)
				f.wantRunning(c.has, c.clusters...)
				held := results[slices.Index(f.all(), c.clusters[0])]
				tasktest.Contains(f.t, held.Hold.Command, "--cluster "+c.clusters[0], "--nightly "+older.Nightly, "--force")
				if c.want == nil {
					f.wantRunning(older, inWaves[2]...)
				} else {
					f.wantRunning(byDefault, inWaves[2]...)
				}
			})
		})
	}
}

func TestTheFirstFailureStartsNoMoreClusters(t *testing.T) {
	for _, onFailure := range []string{"stop", "undo"} {
		for phrase, spoil := range map[string]func(*fixture){
			"the agent, which looks": func(f *fixture) { f.Member("stage-1").SetAgent(0, true) },
			"gave up retrying":       func(f *fixture) { f.refuse("/stage-1/apis/", http.StatusBadGateway) },
		} {
			simulate(t, threeWaves+"onFailure: "+onFailure, func(f *fixture) {
				spoil(f)
				f.Member("stage-2").SetAgent(14*time.Minute, false) // It keeps the other place until it has settled.
				f.rollout.Override.Settle = 5 * time.Minute
				f.wantError(imageA, network.ErrUnavailable, "wave stage: cluster stage-", phrase, "nightshift rollout undo")
				f.wantRunning(byDefault, "stage-3", "prod-1")
				f.wantRunning(imageA, "canary", "stage-2")
			})
		}
	}
}

func TestABadImageIsTakenBackFromEveryWave(t *testing.T) {
	for effect, code := range map[acm.Effect]reason.Code{
		acm.FailsInstall: reason.BackedOut, acm.AppliesAndFails: reason.BackedOut, acm.Crashes: reason.BackedOut,
		acm.SickensTenants: reason.HarmUndone, acm.InvalidatesPools: reason.HarmUndone,
	} {
		simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
			f.mustRun(imageA)
			tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageB, "prod-2"))
			// It passes the canary, and shows its fault only in the next wave.
			after(30*time.Minute, func() { f.SetEffect(imageB.String(), effect) })
			results, err := f.run(imageB)
			expect.Reason(f.t, err, code, "canary, stage-1, stage-2")
			tasktest.Equal(f.t, errors.Is(err, network.ErrUnavailable), false)
			tasktest.Equal(f.t, results[0].State, rollout.Undone)
			f.wantRunning(imageA, "canary", "stage-1", "stage-2", "stage-3", "prod-1")
			f.wantRunning(imageB, "prod-2") // This rollout did not put it there.
			f.wantChanged(imageB, "prod-2", "canary", "stage-1", "stage-2")
		})
	}
	simulate(t, threeWaves, func(f *fixture) {
		f.SetEffect(imageA.String(), acm.Degrades)
		f.wantFailure(imageA, reason.NotWorking, "nightshift rollout undo")
		f.wantRunning(imageA, "canary")
	})
}

func TestADigestBackedOutOfOneClusterIsRefusedForAll(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageA, "prod-2"))
		tasktest.Must(f.rollout.Override.Undo(f.t.Context(), "prod-2"))
		f.wantError(imageA, rollout.ErrBackedOut, "cluster prod-2")
		f.wantChanged(imageA, "prod-2")
		f.rollout.Options.Force = true
		f.mustRun(imageA)
	})
}

func TestWhatHappensMeanwhileStopsTheNextWave(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		after(80*time.Minute, func() { tasktest.Must(f.rollout.Override.Clear(f.t.Context(), "canary")) })
		f.wantError(imageA, rollout.ErrOverwritten, "canary")
		time.Sleep(10 * time.Minute) // The clear ends.
		f.wantRunning(byDefault, inWaves[2]...)
	})
	simulate(t, threeWaves, func(f *fixture) {
		f.wantedUntil(59*time.Minute, fleet.ErrNoLongerAccepted)
		f.wantError(imageA, fleet.ErrNoLongerAccepted)
		f.wantChanged(imageA, "canary")
	})
}

func TestADigestBackedOutOfAClusterInNoWaveIsRefused(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		override := f.rollout.Override
		tasktest.Must(override.Apply(f.t.Context(), imageA, "dev"))
		tasktest.Must(override.Undo(f.t.Context(), "dev"))
		f.wantError(imageA, rollout.ErrBackedOut, "cluster dev")
		f.wantChanged(imageA, "dev")
		tasktest.Must(override.Apply(f.t.Context(), imageA, "canary")) // Without waves, only the named clusters count.
		f.rollout.Options.Force = true
		f.mustRun(imageA)
	})
}

func TestWhatIsNotTheImagesFaultUndoesNothing(t *testing.T) {
	const unsure = `status: {conditions: [{type: Degraded, status: Unknown, reason: Unsure}]}`
	for phrase, spoil := range map[string]func(*fixture){
		"it reports OperatorNotAll": func(f *fixture) { f.Hub.Patch("ManagedClusterAddOn", degraded) },
		"manifest unknown":          func(f *fixture) { f.SetEffect(imageA.String(), acm.Unpullable) },
		"BackoffLimitExceeded":      func(f *fixture) { f.Member("canary").SetTrouble(acm.Evicts) },
		"DeadlineExceeded":          func(f *fixture) { f.Member("canary").SetTrouble(acm.RefusesPods) },
		"it reports Unsure": func(f *fixture) {
			after(time.Minute, func() { f.Hub.Patch("ManagedClusterAddOn", unsure) })
		},
		"scaled to zero": func(f *fixture) {
			const scaledDown = `{spec: {replicas: 0}, status: {observedGeneration: 99}}`
			after(20*time.Minute, func() { f.Member("canary").Patch("Deployment", scaledDown) })
		},
		"i/o timeout": func(f *fixture) {
			f.SetEffect(imageA.String(), acm.Crashes)
			after(agentDelay+time.Second, func() {
				f.Member("canary").Patch("Deployment", `status: {conditions: [{reason: ProgressDeadlineExceeded}]}`)
				f.Member("canary").PutYAML(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: hypershift, name: a},
				  spec: {containers: [{name: a, image: %q}]}, status: {containerStatuses: [
				  {name: a, state: {waiting: {reason: ImagePullBackOff, message: i/o timeout}}}]}}`, imageA))
			})
		},
	} {
		simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
			spoil(f)
			for range 2 {
				err := f.failure(imageA)
				tasktest.Equal(f.t, errors.Is(err, rollout.ErrBadImage), false)
				tasktest.ErrorContains(f.t, err, phrase, "nightshift rollout undo")
			}
			tasktest.Equal(f.t, f.requested("canary"), imageA.String())
		})
	}
}

func TestABadImageThatWasThereBeforeIsNotUndone(t *testing.T) {
	simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
		tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageA, "canary"))
		f.Member("canary").Patch("HostedCluster", unavailable)
		f.wantFailure(imageA, reason.Harm, "nightshift rollout status")
		f.wantRunning(imageA, "canary")
	})
}

func TestALayoutWrittenByHand(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.rollout.Layout.Waves = []fleet.Wave{{Name: "a", Clusters: []string{"canary"}}, {Name: "b", Selector: "env=dev"}}
		f.wantFailure(imageA, reason.BadSettings, "wave b")
		f.rollout.Layout.Waves = f.rollout.Layout.Waves[:1]
		f.mustRun(imageA)
		f.wantChanged(imageA, "canary")
	})
}

func TestATimeoutInTheMiddleOfALookStillBlamesTheImage(t *testing.T) {
	const latency = 100 * time.Millisecond
	for requests := range time.Duration(5) {
		simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
			f.SetEffect(imageA.String(), acm.Crashes)
			f.Member("canary").SetAgent(0, false)
			override := &f.rollout.Override
			override.Poll, override.Settle, override.Timeout = time.Millisecond, 1, 3*time.Second+requests*latency
			f.setIntercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				time.Sleep(latency)
				next.ServeHTTP(w, r)
			})
			f.wantFailure(imageA, reason.BackedOut, "canary")
		})
	}
}

func TestAnOperatorThatIsWellByTheTimeoutGetsToSettle(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.rollout.Override.Timeout, f.rollout.Override.Settle = 15*time.Minute, 5*time.Minute
		f.Member("canary").SetAgent(13*time.Minute, false)
		f.mustRun(imageA)
		f.wantSoaked(imageA)
	})
}
