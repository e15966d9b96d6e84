package tasks_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestWatchStream_NoSecretFromOutsideReachesAnyOutput(t *testing.T) {
	const leak = "cloning https://bot:hunter2@git.example.com/a?private_token=hunter2 with DB_PASSWORD=hunter2"
	s, sample := tasktest.History(t)
	s.Konflux.Patch("PipelineRun", fmt.Sprintf(`{status: {conditions: [{type: Succeeded, status: "False", message: %q}]},
	  metadata: {annotations: {pipelinesascode.tekton.dev/log-url: "https://ui.example.com/a?token=hunter2"}}}`, leak))
	s.Konflux.Patch("Release", fmt.Sprintf(`status: {conditions: [{type: Released, status: "False", message: %q}]}`, leak))
	is := s.Streams.Get(sandbox.SampleStream)
	for _, tag := range is.Spec.Tags {
		tag.Annotations["nightshift.hypershift.openshift.io/repository"] = sample.GitURL + "?private_token=hunter2"
	}
	s.Streams.Put(is)
	s.Controller.Override(s.CI.List("ReleasePayload")[1].GetName(), "Rejected", leak)
	s.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "git" {
			http.Error(w, leak, http.StatusInternalServerError)
			return
		}
		w.Header().Add("Warning", fmt.Sprintf("299 - %q", leak))
		next.ServeHTTP(w, r)
	})
	var sent strings.Builder
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(&sent, r.Body)
	}))
	env := []string{"KUBECONFIG=" + s.WriteFile("konflux", s.Konflux.Kubeconfig(sandbox.AdminToken))}
	outcome := runTask(t, "watch-stream", env,
		"--releasePlan="+sandbox.SampleNamespace+"/hypershift-nightly", "--format=json", "--request-timeout=1s",
		"--ci-kubeconfig="+s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken)),
		"--webhook-file="+s.WriteFile("webhook", []byte(webhook.URL)))
	webhook.Close()
	outcome.Succeeded(t)
	tasktest.Contains(t, sent.String(), "cloning https://git.example.com/a?private_token=***", "was rejected")
	tasktest.Lacks(t, fmt.Sprint(sent.String(), outcome, s.Konflux.List("ConfigMap")[0].Object), "hunter2")
}
