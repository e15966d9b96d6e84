package fleet_test

import (
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestEachClusterBelongsToTheFirstWaveThatNamesIt(t *testing.T) {
	simulate(t, threeWaves, func(f *fixture) {
		f.Hub.PutYAML(`{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster,
		  metadata: {name: hosts-nothing, labels: {env: prod}}}`)
		resolve := func(waves string) (fleet.Layout, error) {
			return tasktest.Must(fleet.ParsePlan([]byte("waves: ["+waves+"]"))).Resolve(f.t.Context(), f.rollout.Override.Hub)
		}
		layout := tasktest.Must(resolve(`{name: a, clusters: [prod-2], selector: env=stage, exclude: [stage-1]},
		  {name: b, selector: "env in (stage, prod)", parallel: 9}`))
		tasktest.Equal(t, layout, fleet.Layout{
			Waves: []fleet.Wave{
				{Name: "a", Clusters: []string{"prod-2", "stage-2", "stage-3"}, Parallel: 1},
				{Name: "b", Clusters: []string{"prod-1", "prod-3", "stage-1"}, Parallel: 9},
			},
			OnFailure: "stop", Unassigned: []string{"canary", "dev"},
		})
		for waves, name := range map[string]string{
			`{name: a, selector: env=prod, exclude: [prod-03]}`:        "prod-03",
			`{name: a, selector: env=none}`:                            "wave a",
			`{name: a, selector: env=dev}, {name: b, clusters: [dev]}`: "wave b",
			`{name: a, clusters: [hosts-nothing]}`:                     "hosts-nothing",
		} {
			_, err := resolve(waves)
			expect.Reason(t, err, reason.BadSettings, name)
		}

		f.refuse("/managedclusteraddons?", http.StatusForbidden)
		tasktest.Contains(t, tasktest.Must(resolve(`{name: a, clusters: [dev]}`)).Warnings[0], "in no wave")
		_, err := resolve(`{name: a, selector: env=dev}`)
		tasktest.Equal(t, apierrors.IsForbidden(err), true)
	})
}

func TestAPlanAsPeopleTypeIt(t *testing.T) {
	clean := tasktest.Must(fleet.ParsePlan([]byte(threeWaves)))
	for _, text := range []string{
		"\uFEFF" + strings.ReplaceAll(threeWaves, "\n", "\r\n"), "# Ours.\n---\n" + threeWaves + "---\n# The end.\n",
	} {
		tasktest.Equal(t, tasktest.Must(fleet.ParsePlan([]byte(text))), clean)
	}
	noSoak := tasktest.Must(fleet.ParsePlan([]byte("waves: [{name: a, clusters: [b], soak: 0}]")))
	tasktest.Equal(t, noSoak.Waves[0].Soak.Duration, 0)
	for text, name := range map[string]string{
		"":                               "0 documents",
		threeWaves + "---" + threeWaves:  "2 documents",
		threeWaves + threeWaves:          `"waves"`,
		threeWaves + "onfailure: undo":   `"onFailure"`,
		threeWaves + "onFailure: revert": `"revert"`,
		"waves: []":                      "waves",
		"waves: [{name: a, clusters: [b], sock: 1h}]":                 `"soak"`,
		"waves: [{name: a, clusters: [b], soak: 1d}]":                 `"1d"`,
		"waves: [{name: a, clusters: [b], soak: 30}]":                 "wave 1",
		"waves: [{name: a, clusters: [b], soak: -1h}]":                "wave a",
		"waves:\n- name: a\n  selector: !frozen, env=prod":            "line 3",
		"waves: [{name: a, clusters: b}]":                             "clusters",
		"waves: [{clusters: [b]}]":                                    "wave 1",
		`waves: [{name: a, selector: " "}]`:                           "wave a",
		"waves: [{name: a, selector: a=b=c}]":                         "wave a",
		"waves: [{name: x, clusters: [b]}, {name: x, clusters: [c]}]": "x",
	} {
		_, err := fleet.ParsePlan([]byte(text))
		expect.Reason(t, err, reason.BadSettings, name)
	}
}
