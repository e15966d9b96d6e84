package tasks_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// withFleet adds the clusters canary, prod-1 and prod-2. It returns the settings of two waves that reach them through
// the cluster proxy.
func (h *hub) withFleet() (fleet *acm.Fleet, settings string) {
	fleet = &acm.Fleet{Hub: h.Konflux, Default: h.sample.Image, RetryAfter: time.Millisecond}
	fleet.Add("canary", "")
	fleet.Add("prod-1", "env: prod")
	fleet.Add("prod-2", "env: prod")
	proxy := sandbox.NewTLSServer(fleet)
	h.t.Cleanup(proxy.Close)
	return fleet, fmt.Sprintf(`"settleSeconds": 0, "clusterProxy": %q, "waves": [
 {"name": "canary", "clusters": ["canary"], "soak": "1ms"}, {"name": "rest", "selector": "env=prod", "parallel": 2}]`,
		proxy.URL)
}

func TestRolloutOperator_Waves(t *testing.T) {
	h := newHub(t)
	_, waves := h.withFleet()
	h.run(h.accepted, waves, "--dryRun=true").Succeeded(t, "In no wave: local-cluster, mc-2", "prod-2: planned")
	tasktest.Equal(t, h.overrides(), nil)
	for range 2 {
		done := h.run(h.accepted, waves)
		done.Succeeded(t, "Wave canary, 1 of 1 done: has soaked", "All 2 waves are done")
		tasktest.Equal(t, done.Results["verified"], "3")
	}
	late := h.run(h.older, waves)
	late.Succeeded(t, "a newer nightly has been rolled out")
	tasktest.Equal(t, late.Results["verified"], "0")
	tasktest.Equal(t, h.overrides(), slices.Repeat([]string{h.accepted.image}, 3))
}

func TestRolloutOperator_OnFailure(t *testing.T) {
	h := newHub(t)
	fleet, waves := h.withFleet()
	fleet.SetEffect(h.older.image, acm.FailsInstall)
	fleet.SetEffect(h.accepted.image, acm.FailsInstall)
	h.run(h.accepted, waves+`, "onFailure": "undo"`).Refused(t, "backed-out", "canary")
	tasktest.Equal(t, h.overrides(), nil)
	h.run(h.accepted, waves).Refused(t, "backed-out", "force")

	h.run(h.older, waves).Refused(t, "bad-image", "nightshift rollout undo")
	tasktest.Equal(t, h.overrides(), []string{h.older.image})
}

func TestRolloutOperator_ANightlyThatIsWithdrawnOpensNoMoreWaves(t *testing.T) {
	h := newHub(t)
	_, waves := h.withFleet()
	h.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/canary/configmaps") {
			h.CI.Patch("ReleasePayload", `status: {conditions: [{type: PayloadRejected, status: "True"}]}`)
		}
		next.ServeHTTP(w, r)
	})
	h.run(h.accepted, waves).Refused(t, "no-longer-accepted")
	tasktest.Equal(t, h.overrides(), []string{h.accepted.image})
}

func TestRolloutOperator_AllowUncheckedTenants(t *testing.T) {
	h := newHub(t)
	fleet, waves := h.withFleet()
	h.Konflux.Grant("narrow", sandbox.Rule("*", "*", "*"))
	for _, name := range []string{"canary", "prod-1", "prod-2"} {
		fleet.Member(name).Grant("narrow", sandbox.Rule("get,list", "*", "deployments,jobs,pods,configmaps"))
	}
	narrow := "--hub-kubeconfig=" + h.WriteFile("narrow", h.Konflux.Kubeconfig("narrow"))
	h.run(h.accepted, waves, narrow).
		Refused(t, "tenants-unchecked", `["nodepools"]`, "allowUncheckedTenants")
	tasktest.Equal(t, h.overrides(), nil)
	h.run(h.accepted, waves+`, "allowUncheckedTenants": true`, narrow).Succeeded(t, "All 2 waves are done")
}

func TestRolloutOperator_SettingsThatAreRefused(t *testing.T) {
	h := newHub(t)
	const wave = `"waves": [{"name": "a", "clusters": ["mc-2"]%s}]`
	good := fmt.Sprintf(wave, "")
	for settings, name := range map[string]string{
		good + ", " + local:                           "clusters and waves",
		good + `, "onFailure": "revert"`:              "onFailure",
		local + `, "onFailure": "undo"`:               "onFailure",
		local + `, "clusterProxy": "proxy.invalid"`:   "https",
		`"waves": []`:                                 "rollout-operator.clusters",
		`"waves": [{"name": "a", "selector": "a=b"}]`: "rollout-operator.waves: wave a",
		fmt.Sprintf(wave, `, "sock": "1h"`):           `"soak"`,
		fmt.Sprintf(wave, `, "soak": "1d"`):           `"1d"`,
	} {
		h.run(h.accepted, settings).Refused(t, "bad-settings", name)
	}
	h.run(h.accepted, good).Refused(t, "unverifiable", "mc-2")
	tasktest.Equal(t, h.overrides(), nil)
}
