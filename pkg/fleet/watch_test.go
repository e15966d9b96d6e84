package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// wantedUntil makes the verdict be err from a time on.
func (f *fixture) wantedUntil(wait time.Duration, err error) {
	until := time.Now().Add(wait)
	f.rollout.Options.StillWanted = func(context.Context) error {
		if time.Now().Before(until) {
			return nil
		}
		return err
	}
}

const oneByOne = `{waves: [{name: canary, clusters: [canary]}, {name: rest, selector: env}], onFailure: undo}`

func TestNoClusterIsBegunOnAnOldVerdict(t *testing.T) {
	outage := network.Unavailable(errors.New("the CI cluster is down"))
	for _, verdict := range []error{errors.New("withdrawn"), outage} {
		simulate(t, oneByOne, func(f *fixture) {
			const known = 6 * time.Minute
			began := time.Now()
			f.wantedUntil(known, verdict)
			f.wantError(imageA, verdict)
			if last := f.changes[len(f.changes)-1].at.Sub(began); last > known+f.rollout.Options.Interval {
				f.t.Errorf("a cluster was begun after %s", last)
			}
		})
	}
	simulate(t, oneByOne, func(f *fixture) {
		f.wantedUntil(6*time.Minute, outage)
		down, back := f.rollout.Options.StillWanted, time.Now().Add(20*time.Minute)
		f.rollout.Options.StillWanted = func(ctx context.Context) error {
			if time.Now().Before(back) {
				return down(ctx)
			}
			return nil
		}
		f.mustRun(imageA)
	})
}

func TestWhatBreaksAfterItsSoakStopsTheRolloutAndUndoesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		plan   string
		at     time.Duration
		spared string
	}{
		"within a wave":     {oneByOne, 4 * time.Minute, "stage-3"},
		"between two waves": {threeWaves + "onFailure: undo", 97 * time.Minute, "prod-1"},
		"at the very end":   {threeWaves + "onFailure: undo", 99 * time.Minute, "dev"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, c.plan, func(f *fixture) {
				after(c.at, func() { f.Member("canary").Patch("HostedCluster", unavailable) })
				harm := f.harm(imageA)
				tasktest.Equal(f.t, harm.Uncertain && harm.Cluster == "canary", true)
				f.wantError(imageA, rollout.ErrUnacknowledged)
				f.wantRunning(imageA, "canary")
				f.wantRunning(byDefault, c.spared)
			})
		})
	}
}

func TestLooksAtFinishedClustersHaveABudget(t *testing.T) {
	const size = 90
	simulate(t, threeWaves, func(f *fixture) {
		rest := fleet.Wave{Name: "rest", Parallel: 10}
		for i := range size {
			rest.Clusters = append(rest.Clusters, fmt.Sprint("mc-", i))
			f.Add(rest.Clusters[i], "").Grant(token, sampleRules()...)
		}
		f.rollout.Layout.Waves = []fleet.Wave{
			{Name: "canary", Clusters: inWaves[0]}, rest, {Name: "last", Clusters: inWaves[1]},
		}
		f.rollout.Options.Interval = time.Second
		f.connect()
		looked := map[time.Time][]string{}
		f.setIntercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			f.mutex.Lock()
			if strings.HasSuffix(r.URL.Path, "/nodepools") && f.requested("stage-1") != "" && f.requested("stage-3") == "" {
				looked[time.Now()] = append(looked[time.Now()], strings.Split(r.URL.Path, "/")[1])
			}
			f.mutex.Unlock()
			next.ServeHTTP(w, r)
		})
		f.mustRun(imageA)
		seen := map[string]bool{}
		for _, clusters := range looked {
			if !slices.Contains(clusters, "canary") || len(clusters) > 55 {
				f.t.Errorf("one pass looked at %v", clusters)
			}
			for _, cluster := range clusters {
				seen[cluster] = true
			}
		}
		tasktest.Equal(f.t, len(seen) > size, true)
	})
}
