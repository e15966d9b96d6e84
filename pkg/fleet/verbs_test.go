package fleet_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// These are of package rollout, and need several hosting clusters.

func TestUndoRestoresEveryClusterBeforeItWaitsForAny(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		override := f.rollout.Override
		tasktest.Must(override.Apply(f.t.Context(), imageA, "stage-1", "stage-2"))
		f.Member("stage-1").SetAgent(0, true)
		began := time.Now()
		results, err := override.Undo(f.t.Context(), "stage-1", "stage-2")
		expect.Is(f.t, err, poll.ErrTimeout, "cluster stage-1")
		tasktest.Equal(f.t, []rollout.State{results[0].State, results[1].State}, []rollout.State{"failed", "verified"})
		tasktest.Equal(f.t, f.changes[3].at, began)
	})
}

func TestUndoLeavesAFixThatArrivesMeanwhile(t *testing.T) {
	for _, beforeItsTurn := range []bool{true, false} {
		simulate(t, threeWaves, func(f *fixture) {
			override := f.rollout.Override
			tasktest.Must(override.Apply(f.t.Context(), imageA, "stage-1", "stage-2"))
			fix := func() {
				clusters := tasktest.Must(override.Clusters("stage-2"))
				tasktest.NoError(f.t, clusters[0].Request(f.t.Context(), imageB, ""))
			}
			f.setIntercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodPatch && beforeItsTurn {
					f.setIntercept(nil)
					fix()
				}
				next.ServeHTTP(w, r)
			})
			if !beforeItsTurn {
				after(time.Minute, fix)
			}
			results := tasktest.Must(override.Undo(f.t.Context(), "stage-1", "stage-2"))
			tasktest.Equal(f.t, results[1].State, rollout.Skipped)
			f.wantRunning(imageB, "stage-2")
		})
	}
}

func TestUndoOfADigestThatNoClusterHad(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		override := f.rollout.Override
		tasktest.Must(override.Apply(f.t.Context(), imageA, "canary"))
		_, err := rollout.Undo{Override: override, Image: imageB.Digest}.Run(f.t.Context(), f.all()...)
		expect.Reason(f.t, err, reason.NothingToUndo, imageB.Digest)
		undo := rollout.Undo{Override: override, Image: imageA.Digest}
		for range 2 {
			tasktest.Must(undo.Run(f.t.Context(), f.all()...))
		}
		tasktest.Must(override.Apply(f.t.Context(), imageB, "canary"))
		tasktest.Must(undo.Run(f.t.Context(), f.all()...))
		f.wantRunning(imageB, "canary")
	})
}

func TestFinishedClustersArePassedAtOnce(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageA, "stage-1", "stage-2"))
		began := time.Now()
		tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageA, "stage-1", "stage-2", "stage-3"))
		tasktest.Equal(f.t, time.Since(began), agentDelay+settle)
	})
}

func TestClearAfterTwoRollouts(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		override := f.rollout.Override
		status := func() rollout.Status { return tasktest.Must(override.Statuses(f.t.Context(), "canary"))[0] }
		apply := rollout.Apply{Override: override, Options: rollout.Options{EnableCPOOverrides: true, Force: true}}
		nightly := imageB
		nightly.Nightly = "1.0.0-0.nightly-1999-01-01-000000"
		tasktest.Must(apply.Run(f.t.Context(), imageA, rollout.List("canary")))
		requested := time.Now().UTC()
		tasktest.Must(apply.Run(f.t.Context(), nightly, rollout.List("canary")))
		tasktest.Equal(f.t, status(), rollout.Status{
			Cluster: "canary", Requested: imageB.String(), Running: imageB.String(), RolledOut: true,
			Nightly: nightly.Nightly, Since: requested, Verified: time.Now().UTC(), Undo: imageA.String(),
		})

		results := tasktest.Must(override.Clear(f.t.Context(), "canary", "stage-1"))
		tasktest.Contains(f.t, results[0].Diff, "-  installFlagsToAdd: --enable-cpo-overrides")
		tasktest.Equal(f.t, results[1], rollout.Result{Cluster: "stage-1", State: rollout.Verified})
		got := status()
		tasktest.Equal(f.t, []string{got.Requested, got.Running, got.Nightly, got.Undo}, []string{"", f.Default, "", ""})
		tasktest.Equal(f.t, tasktest.Must(override.Clear(f.t.Context(), "canary"))[0].Diff, "")
		tasktest.Must(override.Apply(f.t.Context(), imageB, "canary"))

		f.Hub.Patch("ConfigMap", "data: {hypershift-operator: theirs}")
		_, err := override.Clear(f.t.Context(), "canary")
		expect.Is(f.t, err, rollout.ErrNotOurs)
		tasktest.Must(rollout.Clear{Override: override, Force: true}.Run(f.t.Context(), "canary"))
	})
}

func TestTheConfigThatTheAddonNamesCounts(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		const config = `{apiVersion: addon.open-cluster-management.io/v1alpha1, kind: AddOnDeploymentConfig,
		  metadata: {namespace: %s, name: %s}, spec: {customizedVariables: [{name: disableHOManagement, value: "%t"}]}}`
		f.Hub.PutYAML(fmt.Sprintf(config, "multicluster-engine", "hypershift-addon-deploy-config", true))
		f.Hub.PutYAML(fmt.Sprintf(config, "canary", "own", false))
		_, err := f.rollout.Override.Apply(f.t.Context(), imageA, "canary")
		expect.Reason(f.t, err, reason.AgentIgnores, "disableHOManagement")
		f.Hub.Patch("ManagedClusterAddOn", `status: {configReferences: [
		  {resource: addondeploymentconfigs, desiredConfig: {namespace: canary, name: own}}]}`)
		tasktest.Must(f.rollout.Override.Apply(f.t.Context(), imageA, "canary"))
	})
}

func TestARenamedHubNeedsNoContext(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		admin := f.Hub.Client(sandbox.AdminToken, network.Policy{})
		f.Hub.PutYAML(`{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster,
		  metadata: {name: renamed, labels: {local-cluster: "true"}}}`)
		agent := &acm.Agent{Hub: admin, Hosting: admin, Cluster: "renamed", Default: f.Default}
		agent.Install()
		acm.Node{Cluster: admin}.Step()
		defer acm.Run(time.Minute, agent.Step, acm.Node{Cluster: admin}.Step)()

		override := f.rollout.Override
		missing, err := override.Connect(f.t.Context(), kube.Kubeconfig{Text: []byte("{}")}, network.Policy{}, "",
			[]string{"renamed", "dev"})
		tasktest.NoError(f.t, err)
		tasktest.Equal(f.t, missing, []string{"dev"})
		tenants := acm.Tenants{Cluster: admin}
		tenants.Install()
		cluster := func() *rollout.Cluster { return tasktest.Must(override.Clusters("renamed"))[0] }
		tasktest.NoError(f.t, cluster().Request(f.t.Context(), imageA, "canary"))
		tasktest.Equal(f.t, tasktest.Must(override.Apply(f.t.Context(), imageA, "renamed"))[0].State, rollout.Verified)
		tasktest.Equal(f.t, tasktest.Must(cluster().Status(f.t.Context())).Running, imageA.String())
		f.Hub.Patch("MachineDeployment", replaced)
		_, err = override.Undo(f.t.Context(), "renamed")
		expect.Is(f.t, err, rollout.ErrReplacesNodes)
		_, err = override.Apply(f.t.Context(), imageA, "renamed")
		expect.Reason(f.t, err, reason.Harm, "NodePool")
	})
}

func TestAMisspeltClusterIsNotTakenForOneWithNoOverride(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		override := f.rollout.Override
		_, err := override.Statuses(f.t.Context(), "canry")
		expect.Reason(f.t, err, reason.WrongCluster, "canry")
		_, err = override.Clear(f.t.Context(), "canry")
		expect.Reason(f.t, err, reason.WrongCluster, "canry")
		_, err = override.Acknowledge(f.t.Context(), "canry")
		expect.Reason(f.t, err, reason.WrongCluster, "canry")
	})
}

func TestUndoFailsForAClusterThatAnEarlierUndoGaveTheImage(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		override := f.rollout.Override
		tasktest.Must(override.Apply(f.t.Context(), imageA, "canary", "stage-1"))
		tasktest.Must(override.Apply(f.t.Context(), imageB, "canary"))
		tasktest.Must(override.Undo(f.t.Context(), "canary"))
		_, err := rollout.Undo{Override: override, Image: imageA.Digest}.Run(f.t.Context(), "canary", "stage-1")
		expect.Reason(f.t, err, reason.NothingToUndo, "cluster canary", imageA.String(), "nightshift rollout clear")
		f.wantRunning(byDefault, "stage-1")
	})
}
