package tasks_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tidwall/gjson"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestWatchStream_TheTaskWithTheSampleRights(t *testing.T) {
	s, _ := tasktest.History(t)
	for file, cluster := range map[string]*sandbox.Cluster{"rbac-konflux.yaml": s.Konflux, "rbac-ci.yaml": s.CI} {
		var role rbacv1.Role
		text := tasktest.Must(sandbox.Objects(string(tasktest.ReadFile(t, "watch-stream/samples", file)))[1].MarshalJSON())
		tasktest.NoError(t, json.Unmarshal(text, &role))
		tasktest.Lacks(t, string(text), "secrets", "imagestreamtags", "*")
		cluster.Grant("watcher", role.Rules...)
	}
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		tasktest.Lacks(t, r.URL.Path, "/secrets")
		next.ServeHTTP(w, r)
	})
	calls := make(chan string, 10)
	hooks := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		calls <- r.Method + " " + r.URL.Path + " " + gjson.GetBytes(tasktest.Must(io.ReadAll(r.Body)), "event").Str
	}))
	defer hooks.Close()
	run := func(more ...string) tasktest.Outcome {
		return runTask(t, "watch-stream", []string{"KUBECONFIG=" + s.WriteFile("konflux", s.Konflux.Kubeconfig("watcher"))},
			append([]string{
				"--releasePlan=" + sandbox.SampleNamespace + "/hypershift-nightly", "--format=json", "--stuck-after=1000000h",
				"--ci-kubeconfig=" + s.WriteFile("ci", s.CI.Kubeconfig("watcher")),
				"--webhook-file=" + s.WriteFile("webhook", []byte("\uFEFF"+hooks.URL+"/s3cr3t\r\n")),
			}, more...)...)
	}

	// By the real clock, no nightly of the sample has been Accepted for long.
	first := run()
	first.Succeeded(t, "broken acceptance")
	tasktest.Lacks(t, first.Log, "s3cr3t", "forbidden")
	tasktest.Equal(t, first.Results, map[string]string{"broken": "acceptance", "sent": "2"})
	run("--heartbeat-file=" + s.WriteFile("heartbeat", []byte(hooks.URL+"/alive"))).Succeeded(t)
	tasktest.Equal(t, []string{<-calls, <-calls, <-calls},
		[]string{"POST /s3cr3t broken", "POST /s3cr3t rejected", "GET /alive "})

	run("--heartbeat-file=absent").Failed(t, 1, "the heartbeat's URL")
	run("--webhook-file=absent").Failed(t, 1, "the secret nightly-webhook")
	wrong := run("--webhook-file=" + s.WriteFile("wrong", []byte("url: https://example.com/s3cr3t")))
	wrong.Failed(t, 1, "one http or https URL")
	tasktest.Lacks(t, wrong.Log, "s3cr3t")
}
