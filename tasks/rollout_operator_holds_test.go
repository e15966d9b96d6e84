package tasks_test

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestRolloutOperator_TheReleaseSaysWhichClustersAreHeld(t *testing.T) {
	h := newHub(t)
	recordOf := func(r release, settings string, args ...string) string {
		h.Konflux.Delete("Release")
		h.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release,
 metadata: {namespace: tenant, name: promoted, uid: "1"}, status: {managedProcessing: {pipelineRun: managed/own}}}`)
		h.run(r, settings, append(args, "--pipelineRun=managed/own")...).Succeeded(t)
		return gjson.GetBytes(tasktest.Must(h.Konflux.List("Release")[0].MarshalJSON()), "status.artifacts.heldClusters").Raw
	}
	tasktest.Equal(t, recordOf(h.accepted, local), "[]")
	// An older nightly is superseded, as a list and in waves.
	tasktest.Equal(t, recordOf(h.older, local), "")
	tasktest.Equal(t, recordOf(h.older, `"waves": [{"name": "canary", "clusters": ["local-cluster"]}]`), "")

	hotfix := h.Registry.Push("tenant/hotfix", sandbox.Image{Layers: []map[string][]byte{{"operator": []byte("fix")}}})
	h.Konflux.PutYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: mc-2, name: hypershift-override-images},
 data: {hypershift-operator: "` + hotfix + `"}}`)
	const both = `"clusters": ["local-cluster", "mc-2"], "allowUnverified": true, "settleSeconds": 0`
	tasktest.Equal(t, recordOf(h.accepted, both, "--dryRun=true"), "")
	tasktest.EqualJSON(t, recordOf(h.accepted, both), fmt.Sprintf(`[{"clusters": ["mc-2"], "nightly": %q,
 "override": %q, "why": "it keeps the hotfix %[2]s, as that image's commit cannot be read"}]`,
		sandbox.SampleStream.String()+":"+h.accepted.tag, hotfix))
	tasktest.Equal(t, recordOf(h.accepted, both, "--force=true"), "[]")
}
