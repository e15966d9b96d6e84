package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/fleet"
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

		// What happens to the tenants after the soak is no longer laid to this rollout.
		f.Member("canary").Patch("HostedCluster", unavailable)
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

func TestTheSoakCountsFromTheHubsRecord(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		began := time.Now()
		f.runFor(20*time.Minute, imageA)
		time.Sleep(30 * time.Minute)
		f.mustRun(imageA)
		tasktest.Equal(f.t, f.changes[1].at.Sub(began), agentDelay+settle+time.Hour)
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
		tasktest.Equal(f.t, errors.Is(f.failure(imageA, "did not stay so"), rollout.ErrBadImage), true)
		f.wantChanged(imageA, "canary")
	})
}

func TestWhatHasShownTooLittleOpensNoWave(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		delete(f.rollout.Override.Hosting, "stage-2")
		f.wantFailure(imageA, "wave stage: stage-2: requested, not verified")
		f.wantChanged(imageA, slices.Concat(inWaves[:2]...)...)
	})
	simulate(t, threeWaves, func(f *fixture) {
		f.refuse("/canary/apis/hypershift", http.StatusForbidden)
		for range 2 {
			f.wantFailure(imageA, "on canary the tenants were not checked")
			f.wantChanged(imageA, "canary")
		}
		f.rollout.Options.AllowUncheckedTenants = true
		f.mustRun(imageA)
		f.wantSoaked(imageA)
	})
	older, newer := imageA, imageB
	older.Nightly, newer.Nightly = "1.0.0-0.nightly-1999-01-01-000000", "1.0.0-0.nightly-1999-02-01-000000"
	for cluster, phrase := range map[string]string{"canary": "a newer nightly has been", "stage-2": "stage-2 skipped"} {
		simulate(t, threeWaves, func(f *fixture) {
			tasktest.Must(f.rollout.Override.Apply(f.t.Context(), newer, cluster))
			err := f.failure(older, phrase)
			tasktest.Equal(f.t, errors.Is(err, rollout.ErrSuperseded), cluster == "canary")
			f.wantRunning(byDefault, inWaves[2]...)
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
				f.Member("stage-2").SetAgent(20*time.Minute, false) // It keeps the other place until then.
				f.wantFailure(imageA, "wave stage: cluster stage-", phrase, "run again to go on")
				f.wantRunning(byDefault, "stage-3", "prod-1")
				f.wantRunning(imageA, "canary", "stage-2")
			})
		}
	}
}

func TestABadImageIsTakenBackFromEveryWave(t *testing.T) {
	for effect, phrase := range map[acm.Effect]string{
		acm.Unpullable: "cannot pull", acm.FailsInstall: "the install job failed", acm.Crashes: "old ones left",
		acm.Degrades: "OperatorNotAllAvailableReplicas", acm.SickensTenants: "was healthy, and now has Available=False",
	} {
		simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
			f.mustRun(imageA)
			tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageB, "prod-2"))
			// It passes the canary, and shows its fault only in the next wave.
			after(30*time.Minute, func() { f.SetEffect(imageB.String(), effect) })
			results, err := f.run(imageB)
			tasktest.ErrorContains(f.t, err, phrase, "was undone on canary, stage-1, stage-2, so")
			tasktest.Equal(f.t, errors.Is(err, network.ErrUnavailable), false)
			tasktest.Equal(f.t, results[0].State, rollout.Undone)
			f.wantRunning(imageA, "canary", "stage-1", "stage-2", "stage-3", "prod-1")
			f.wantRunning(imageB, "prod-2") // This rollout did not put it there.
			f.wantChanged(imageB, "prod-2", "canary", "stage-1", "stage-2")
		})
	}
	simulate(t, threeWaves, func(f *fixture) {
		f.SetEffect(imageA.String(), acm.Degrades)
		f.wantFailure(imageA, "the override stays")
		f.wantRunning(imageA, "canary")
	})
}

func TestADigestBackedOutOfOneClusterIsRefusedForAll(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageA, "prod-2"))
		tasktest.Must(f.rollout.Override.Undo(f.t.Context(), "prod-2"))
		f.wantFailure(imageA, "cluster prod-2: ", "was backed out")
		f.wantChanged(imageA, "prod-2")
		f.rollout.Options.Force = true
		f.mustRun(imageA)
	})
}

func TestWhatHappensMeanwhileStopsTheNextWave(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		after(80*time.Minute, func() { tasktest.Must(f.rollout.Override.Clear(f.t.Context(), "canary")) })
		f.wantFailure(imageA, "someone else changed the override of canary")
		f.wantRunning(byDefault, inWaves[2]...)
	})
	simulate(t, threeWaves, func(f *fixture) {
		waves := 0
		f.rollout.Options.StillWanted = func(context.Context) error {
			if waves++; waves > 1 {
				return errors.New("withdrawn")
			}
			return nil
		}
		f.wantFailure(imageA, "withdrawn")
		f.wantChanged(imageA, "canary")
	})
}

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
		tasktest.Equal(f.t, f.runUntilKilled(80, imageA), true)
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
		f.wantFailure(imageA, "Lease expired")
		f.wantChanged(imageA, "canary")
		tasktest.Contains(f.t, fmt.Sprint(f.Hub.List("Lease")[0]), "other/run")
	})
}

func TestADigestBackedOutOfAClusterInNoWaveIsRefused(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		override := f.rollout.Override
		tasktest.Must(override.Apply(f.t.Context(), imageA, "dev"))
		tasktest.Must(override.Undo(f.t.Context(), "dev"))
		f.wantFailure(imageA, "cluster dev: ", "was backed out")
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
				f.wantFailure(imageA, phrase, "the override stays")
			}
			f.wantRunning(imageA, "canary")
		})
	}
}

func TestAnAddonThatWasDegradedBeforeCountsOnceItHasBeenWell(t *testing.T) {
	simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
		f.degradeFor(time.Minute)
		after(20*time.Minute, func() { f.degradeFor(20 * time.Minute) })
		f.wantFailure(imageA, "was undone on canary")
	})
}

func TestABadImageThatWasThereBeforeIsNotUndone(t *testing.T) {
	simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
		tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageA, "canary"))
		f.Hub.Patch("ManagedClusterAddOn", degraded)
		f.wantFailure(imageA, "this rollout has changed no cluster")
		f.wantRunning(imageA, "canary")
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

func TestALayoutWrittenByHand(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.rollout.Layout.Waves = []fleet.Wave{{Name: "a", Clusters: []string{"canary"}}, {Name: "b", Selector: "env=dev"}}
		f.wantFailure(imageA, "wave b lists no cluster")
		f.rollout.Layout.Waves = f.rollout.Layout.Waves[:1]
		f.mustRun(imageA)
		f.wantChanged(imageA, "canary")
	})
}

func TestATimeoutInTheMiddleOfALookStillBlamesTheImage(t *testing.T) {
	const latency = 100 * time.Millisecond
	for requests := range time.Duration(5) {
		simulate(t, threeWaves+"onFailure: undo", func(f *fixture) {
			f.SetEffect(imageA.String(), acm.Degrades)
			f.Member("canary").SetAgent(0, false)
			override := &f.rollout.Override
			override.Poll, override.Settle, override.Timeout = time.Millisecond, 0, 3*time.Second+requests*latency
			f.setIntercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				time.Sleep(latency)
				next.ServeHTTP(w, r)
			})
			f.wantFailure(imageA, "was undone on canary")
		})
	}
}
