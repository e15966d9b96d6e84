package fleet_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/fleet"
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
		for waves, phrase := range map[string]string{
			`{name: a, selector: env=prod, exclude: [prod-03]}`:        "excludes prod-03, which is no hosting cluster",
			`{name: a, selector: env=none}`:                            "wave a is empty",
			`{name: a, selector: env=dev}, {name: b, clusters: [dev]}`: "wave b is empty",
			`{name: a, clusters: [hosts-nothing]}`:                     "no ManagedClusterAddOn hosts-nothing/",
		} {
			_, err := resolve(waves)
			tasktest.ErrorContains(t, err, phrase)
		}

		f.refuse("/managedclusteraddons?", http.StatusForbidden)
		tasktest.Contains(t, tasktest.Must(resolve(`{name: a, clusters: [dev]}`)).Warnings[0], "in no wave")
		_, err := resolve(`{name: a, selector: env=dev}`)
		tasktest.ErrorContains(t, err, "listing the hub's ManagedClusterAddOns")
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
	for text, phrase := range map[string]string{
		"":                               "0 documents",
		threeWaves + "---" + threeWaves:  "2 documents",
		threeWaves + threeWaves:          "already set",
		threeWaves + "onfailure: undo":   `the nearest valid key is "onFailure"`,
		threeWaves + "onFailure: revert": "stop or undo",
		"waves: []":                      "waves is empty",
		"waves: [{name: a, clusters: [b], sock: 1h}]":                 `the nearest valid key is "soak"`,
		"waves: [{name: a, clusters: [b], soak: 1d}]":                 `the soak of wave 1 is "1d", but must be a time`,
		"waves: [{name: a, clusters: [b], soak: 30}]":                 "the soak of wave 1 is 30, but must be a time",
		"waves: [{name: a, clusters: [b], soak: -1h}]":                "negative",
		"waves:\n- name: a\n  selector: !frozen, env=prod":            "line 3: YAML takes !frozen",
		"waves: [{name: a, clusters: b}]":                             "must be a list",
		"waves: [{clusters: [b]}]":                                    "wave 1 has no name",
		`waves: [{name: a, selector: " "}]`:                           "wave a is empty",
		"waves: [{name: a, selector: a=b=c}]":                         "the selector of wave a",
		"waves: [{name: a, clusters: [b]}, {name: a, clusters: [c]}]": "two waves are called a",
	} {
		_, err := fleet.ParsePlan([]byte(text))
		tasktest.ErrorContains(t, err, phrase)
	}
}
