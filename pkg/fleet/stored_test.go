package fleet_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// putStored gives these clusters the ConfigMaps of the fixture, with every old replaced by the new that follows it.
func (f *fixture) putStored(clusters []string, oldNew ...string) {
	text := strings.NewReplacer(oldNew...).Replace(string(tasktest.ReadFile(f.t, "testdata/format-1.yaml")))
	for _, object := range sandbox.Objects(text) {
		if slices.Contains(clusters, object.GetNamespace()) {
			f.Hub.Put(object)
			f.Member(object.GetNamespace()).SetAgent(0, false)
		}
	}
	f.Member("canary").Patch("HostedCluster", "metadata: {uid: 01234567-0000, generation: 1}")
	f.Member("canary").Patch("NodePool", `metadata: {uid: 89abcdef-0000, generation: 1,
	  annotations: {hypershift.openshift.io/nodePoolCurrentConfig: hash-0}}`)
}

func TestAStoredSoakGoesOn(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.putStored([]string{"canary", "stage-2"})
		began := time.Now()
		f.Member("stage-2").Patch("NodePool", updating)
		f.mustRun(imageA)
		tasktest.Equal(f.t, f.changes[0].at.Sub(began), time.Hour) // It does not say how much of the time was watched.
		f.wantChanged(imageA, "stage-1", "stage-3", "prod-1", "prod-2")
	})
}

func TestAStoredNoteOfTheTenantsIsCompared(t *testing.T) {
	for kind, patch := range map[string]string{"HostedCluster": unavailable, "NodePool": rehashed} {
		simulate(t, threeWaves, func(f *fixture) {
			f.putStored([]string{"canary"})
			f.Member("canary").Running()
			f.Member("canary").Patch(kind, patch)
			f.wantFailure(imageA, reason.Harm, kind+" clusters/tenant")
		})
	}
}

func TestStoredHarmAndBlame(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		override := f.rollout.Override
		f.putStored([]string{"stage-1", "dev"})
		f.wantError(imageB, rollout.ErrUnacknowledged, "--cluster dev")
		statuses := tasktest.Must(override.Statuses(f.t.Context(), "stage-1", "dev"))
		tasktest.Equal(f.t, statuses[0], rollout.Status{
			Cluster: "stage-1", Requested: imageA.String(), Running: imageA.String(), RolledOut: true, Wave: "stage",
			Since: time.Now().UTC().Add(-30 * time.Minute), Undo: "MCE's own image",
			Blamed: imageA.Digest, ReplacedNodes: true,
		})
		tasktest.Equal(f.t, *statuses[1].Harm, rollout.Harm{
			Cluster: "dev", Image: imageA.String(), Time: time.Now().UTC().Add(-10 * time.Minute), ReplacesNodes: true,
			What: "NodePool clusters/tenant is replacing its nodes (UpdatingConfig)",
		})

		f.Hub.PutYAML(`{apiVersion: v1, kind: ConfigMap, data: {installFlagsToAdd: --enable-cpo-overrides},
		  metadata: {namespace: stage-1, name: hypershift-operator-install-flags}}`)
		override.DryRun = true
		tasktest.Contains(f.t, tasktest.Must(override.Clear(f.t.Context(), "stage-1"))[0].Diff, "-  installFlagsToAdd")
	})
}

func TestALaterFormatStopsARolloutButNoUndo(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.putStored([]string{"canary"},
			"progress: >-\n      {\"format\":1", "progress: >-\n      {\"format\":2")
		f.wantFailure(imageB, reason.BadRecord, "format 2")
		tasktest.Must(f.rollout.Override.Undo(f.t.Context(), "canary"))
		f.wantRunning(byDefault, "canary")
	})
}
