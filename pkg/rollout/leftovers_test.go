package rollout_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestLeftovers(t *testing.T) {
	t.Parallel()
	const (
		prefix    = "installer.multicluster.openshift.io/"
		engine    = `{apiVersion: multicluster.openshift.io/v1, kind: MultiClusterEngine, metadata: %s}`
		configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {%s}}`
	)
	for _, c := range []struct{ annotation, override, want string }{
		{override: "cluster-api: other"},
		{override: "hypershift-operator: old", want: "cluster mc-1 has the override old, which hides this upgrade"},
		{override: "hypershift-operator: " + imageA.String(), want: "hides every later upgrade"},
		{annotation: "imageOverridesCM: others"},
		{annotation: "imageOverridesCM: ours", want: "on every cluster"},
		{annotation: prefix + "image-overrides-configmap: ours", want: "on every cluster"},
		{annotation: "imageOverridesCM: absent", want: "may hide this upgrade"},
		{annotation: "imageRepository: mirror", want: "takes every image from mirror"},
		{annotation: prefix + "image-repository: mirror", want: "takes every image from mirror"},
	} {
		hub := tasktest.Sandbox(t).Konflux
		hub.PutYAML(fmt.Sprintf(engine, "{name: engine, annotations: {"+c.annotation+"}}"))
		hub.PutYAML(fmt.Sprintf(configMap, "mc-1", "hypershift-override-images", c.override))
		hub.PutYAML(fmt.Sprintf(configMap, "multicluster-engine", "ours", `m: '[{"image-key": "hypershift_operator"}]'`))
		hub.PutYAML(fmt.Sprintf(configMap, "multicluster-engine", "others", `m: '[{"image-key": "other"}]'`))

		found := tasktest.Must(rollout.Leftovers(t.Context(), hub.Client(sandbox.AdminToken, tasktest.Quick), imageA))
		if c.want == "" {
			tasktest.Equal(t, found, nil)
			continue
		}
		tasktest.Equal(t, len(found), 1)
		tasktest.Contains(t, strings.Join(found, ""), c.want)
	}
}

func TestLeftoversSaysWhatItCannotSee(t *testing.T) {
	t.Parallel()
	hub := tasktest.Sandbox(t).Konflux
	hub.Grant("nothing")
	hub.Grant("configmaps", sandbox.Rule("list", "", "configmaps"))
	for token, want := range map[string]string{
		"nothing":    "ConfigMaps",
		"configmaps": "MultiClusterEngines",
	} {
		_, err := rollout.Leftovers(t.Context(), hub.Client(token, tasktest.Quick), imageA)
		tasktest.ErrorContains(t, err, want)
	}
	_, err := rollout.Leftovers(t.Context(), hub.Client(sandbox.AdminToken, tasktest.Quick), imageA)
	expect.Reason(t, err, reason.WrongCluster)
}
