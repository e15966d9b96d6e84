package fleet_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func (f *fixture) recall(plan string) fleet.Layout {
	return tasktest.Must(tasktest.Must(fleet.ParsePlan([]byte(plan))).Recall(f.t.Context(), f.rollout.Override.Hub))
}

func (f *fixture) clearWaves() error {
	_, err := rollout.Clear{Override: f.rollout.Override}.RunWaves(f.t.Context(), f.rollout.Layout.RolloutWaves()...)
	return err
}

func (f *fixture) remove(resource kube.Resource[json.RawMessage], ref kube.Ref) {
	admin := f.Hub.Client(sandbox.AdminToken, network.Policy{})
	uid := f.Hub.Get(resource.Group, resource.Resource, ref).GetUID()
	tasktest.NoError(f.t, resource.Delete(f.t.Context(), admin, ref, uid))
}

func TestTheWaysBackGoByTheHubsRecords(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.mustRun(imageA)
		f.Hub.Patch("ManagedCluster", "metadata: {labels: {env: other}}")
		addons := kube.Resource[json.RawMessage](resources.Addons)
		f.remove(addons, kube.Ref{Namespace: "canary", Name: "hypershift-addon"})
		f.remove(addons, kube.Ref{Namespace: "prod-3", Name: "hypershift-addon"})
		for range 2 {
			tasktest.Equal(f.t, f.recall(threeWaves).Clusters(), f.all())
			results := tasktest.Must(f.rollout.Override.Undo(f.t.Context(), f.all()...))
			tasktest.Contains(f.t, results[0].Warnings[0], "has left the hub")
			f.wantRunning(byDefault, f.all()...)
		}
		// Another file's clusters are not this one's.
		tasktest.Equal(f.t, f.recall("waves: [{name: stage, selector: env=stage}]").Clusters(), inWaves[1])
	})
}

func TestUndoAsksBeforeItReplacesNodesAgain(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.mustRun(imageA)
		f.Member("stage-2").Patch("MachineDeployment", replaced) // No run has seen this.
		f.Member("prod-1").SetProxyReply(acm.TunnelDown)
		var answer bool
		undo := rollout.Undo{Override: f.rollout.Override, Confirm: func(clusters []string) bool {
			tasktest.Equal(f.t, clusters, []string{"stage-2"})
			tasktest.Equal(f.t, f.requested("canary")+f.requested("prod-1"), "")
			return answer
		}}
		_, err := undo.Run(f.t.Context(), f.all()...)
		expect.Is(f.t, err, rollout.ErrReplacesNodes)
		f.wantRunning(imageA, "stage-2")

		f.Member("prod-1").SetProxyReply(acm.ProxyReply{})
		answer = true
		for range 2 { // The second has nothing to ask about.
			tasktest.Must(undo.Run(f.t.Context(), f.all()...))
			f.wantRunning(byDefault, f.all()...)
		}
	})
}

func TestAWriteThatAnUndoOvertookIsTakenBack(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		onHubAlone := f.rollout.Override
		onHubAlone.Hosting = nil
		f.setIntercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/stage-1/configmaps") {
				tasktest.Must(rollout.Undo{Override: onHubAlone, Image: imageA.Digest}.Run(f.t.Context(), f.all()...))
			}
			next.ServeHTTP(w, r)
		})
		f.rollout.Layout.Waves[1].Parallel = 1
		f.wantError(imageA, rollout.ErrBackedOut, "cluster canary")
		f.wantChanged(imageA, "canary", "stage-1")
		f.wantRunning(byDefault, f.all()...)
	})
}

func TestClearStopsAtTheFirstWaveInWhichMCEsImageFails(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.mustRun(imageA)
		f.SetEffect(f.Default, acm.Crashes)
		expect.Reason(f.t, f.clearWaves(), reason.BadImage, "wave canary")
		f.wantRunning(imageA, f.all()[1:]...)
	})
}

func TestNeitherHarmNorAMissingRightRefusesClear(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.SetEffect(imageA.String(), acm.ReplacesNodes)
		f.wantReplacedNodes(imageA)
		f.setIntercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.URL.Path, "/leases") || strings.Contains(r.URL.Path, "/apis/hypershift") {
				http.Error(w, "injected", http.StatusForbidden)
				return
			}
			next.ServeHTTP(w, r)
		})
		tasktest.NoError(f.t, f.clearWaves())
		f.wantRunning(byDefault, f.all()...)
	})
}

func TestUndoGoesBackPastAnImageWhoseEveryInstallFailed(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.SetEffect(imageA.String(), acm.AppliesAndFails)
		f.wantError(imageA, rollout.ErrBadImage)
		tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageB, "canary"))
		tasktest.Must(f.rollout.Override.Undo(f.t.Context(), "canary"))
		f.wantRunning(byDefault, "canary")
	})
}
