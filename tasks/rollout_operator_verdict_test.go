package tasks_test

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

func isFirstWriteTo(cluster string, r *http.Request) bool {
	return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/"+cluster+"/configmaps")
}

// The task asks for the verdict every 20 seconds, so this runs its Job with a shorter interval.
func TestRolloutOperator_AWithdrawalStopsAWaveHalfWay(t *testing.T) {
	h := newHub(t)
	_, waves := h.withFleet()
	h.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isFirstWriteTo("prod-1", r) {
			h.Controller.Override(h.accepted.tag, "Rejected", "it eats node pools")
		}
		next.ServeHTTP(w, r)
	})
	job := fleet.Job{
		Settings: fleet.Settings{
			Waves:        []fleet.Wave{{Name: "all", Clusters: []string{"canary", "prod-1", "prod-2"}}},
			ClusterProxy: gjson.Get("{"+waves+"}", "clusterProxy").Str, SettleSeconds: 0.2,
		},
		Hub: h.Konflux.Client(sandbox.AdminToken, tasktest.Quick), Contexts: &kube.Kubeconfig{}, Nightly: h.accepted.tag,
		Source:   &stream.Source{CI: h.CI.Client(sandbox.AdminToken, tasktest.Quick), Imagestream: sandbox.SampleStream},
		Registry: tasktest.Must(registry.New(tasktest.Quick, registry.Options{})),
		Git:      gitsource.Client{Network: tasktest.Quick}, Interval: 100 * time.Millisecond,
	}

	_, err := job.Run(t.Context())
	tasktest.ErrorContains(t, err, "it eats node pools")
	tasktest.Equal(t, errors.Is(err, fleet.ErrNoLongerAccepted), true)
	tasktest.Equal(t, len(h.overrides()), 2)
}

func TestRolloutOperator_NoClusterIsBegunWhileTheVerdictCannotBeRead(t *testing.T) {
	h := newHub(t)
	_, waves := h.withFleet()
	var down atomic.Bool
	h.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isFirstWriteTo("canary", r) {
			down.Store(true)
		}
		if server == "ci" && down.Load() {
			http.Error(w, "injected", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	})
	settings := waves + `, "onFailure": "undo", "timeoutMinutes": 0.04`

	h.run(h.accepted, settings).Failed(t, 3, "wave rest", h.accepted.tag)
	tasktest.Equal(t, len(h.overrides()), 1)
	down.Store(false)
	h.run(h.accepted, settings).Succeeded(t, "All 2 waves are done")
}

func TestRolloutOperator_TheProxysOutageIsOne(t *testing.T) {
	for reply, code := range map[acm.ProxyReply]int{acm.TunnelDown: 3, acm.APIDown: 3, acm.AgentAway: 3, acm.BadToken: 1} {
		t.Run(reply.Text, func(t *testing.T) {
			h := newHub(t)
			clusters, waves := h.withFleet()
			clusters.Member("canary").SetProxyReply(reply)
			h.run(h.accepted, waves).Failed(t, code, reply.Text)
			tasktest.Equal(t, h.overrides(), nil)
		})
	}
}

func TestRolloutOperator_AHotfixIsKept(t *testing.T) {
	h := newHub(t)
	clusters, waves := h.withFleet()
	hotfix := h.sample.PushOperator(h.Registry, h.sample.Repository.Commits[120])
	h.Konflux.PutYAML(`{apiVersion: v1, kind: ConfigMap, data: {hypershift-operator: "` + hotfix + `"},
 metadata: {namespace: prod-1, name: hypershift-override-images}}`)

	done := h.run(h.accepted, waves)
	done.Succeeded(t, "it keeps the hotfix "+hotfix, "rollout configmap --cluster prod-1", "prod-1: skipped")
	tasktest.Equal(t, done.Results["verified"], "2")
	tasktest.Equal(t, clusters.Member("prod-1").Running(), hotfix)
	h.run(h.accepted, waves, "--force=true").Succeeded(t)
	tasktest.Equal(t, clusters.Member("prod-1").Running(), h.accepted.image)
}
