package compat

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	watcherFile, failedReleaseFile = "watch-stream.json", "failed-release.json"

	autoReleaseOff = `metadata: {labels: {release.appstudio.openshift.io/auto-release: "false"}}`
	releasesBarred = `metadata: {labels: {release.appstudio.openshift.io/block-releases: "true"}}`
)

// watch runs the watcher against a webhook that answers with status, and returns the messages that it was sent.
func (b build) watch(t *testing.T, s *sandbox.Sandbox, status int) (messages []gjson.Result) {
	received := make(chan []byte, 100)
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- body
		w.WriteHeader(status)
	}))
	b.run(t, "watch-stream --format=json --releasePlan="+sandbox.SampleNamespace+"/hypershift-nightly"+ciFlag(s)+
		" --webhook-file="+s.WriteFile("webhook", []byte(webhook.URL)), "KUBECONFIG="+konfluxKubeconfig(s))
	webhook.Close()
	close(received)
	for body := range received {
		messages = append(messages, gjson.ParseBytes(body))
	}
	return messages
}

// recordWatcher leaves a state with a rejection and a broken link that were told, and an alarm that was not.
func (r recording) recordWatcher(t *testing.T) {
	s, _ := tasktest.History(t)
	s.Konflux.Patch("ReleasePlan", autoReleaseOff)
	r.watch(t, s, http.StatusOK)
	s.Konflux.Patch("ReleasePlanAdmission", releasesBarred)
	r.watch(t, s, http.StatusGone)
	r.saveJSON(t, watcherFile, s.Konflux.List("ConfigMap")[0])
}

func TestStoredWatcherState(t *testing.T) {
	forEachReleaseWith(t, watcherFile, func(t *testing.T, dir string) {
		s, _ := tasktest.History(t)
		s.Konflux.Patch("ReleasePlan", autoReleaseOff)
		s.Konflux.Patch("ReleasePlanAdmission", releasesBarred)
		s.Konflux.PutYAML(stored(t, s, dir, watcherFile))

		isReminder := func(message gjson.Result) bool { return message.Get("event").Str == "reminder" }
		news := slices.DeleteFunc(workingTree().watch(t, s, http.StatusOK), isReminder)
		if len(news) != 1 {
			t.Fatalf("want only the stored alarm, and got %v", news)
		}
		tasktest.Contains(t, news[0].Get("text").Str, "broken: admission", "blocks releases")

		s.Konflux.Patch("ReleasePlan", strings.Replace(autoReleaseOff, "false", "true", 1))
		tasktest.Contains(t, workingTree().watch(t, s, http.StatusOK)[0].Get("text").Str, "mended: plan")
	})
}

// recordFailedRelease has tag-image note when its token expires, and then why it failed.
func (r recording) recordFailedRelease(t *testing.T) {
	s, sample := tasktest.Sample(t)
	s.Konflux.Patch("Release", `status: {managedProcessing: {pipelineRun: tenant/managed}}`)
	konflux, dataDir := "KUBECONFIG="+konfluxKubeconfig(s), " --ociStorage=empty --dataDir="+t.TempDir()
	r.output(t, "collect-data "+strings.Join(tasktest.ReferenceArgs(sample.References), " ")+dataDir, konflux)
	r.output(t, "apply-mapping "+documents+dataDir, konflux)
	token := "a." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 1000000000}`)) + ".c"
	r.run(t, tagImage+dataDir+" --pipelineRun=tenant/managed --release="+sample.References.Release+
		" --ci-kubeconfig="+s.WriteFile("ci", s.CI.Kubeconfig(token)), konflux).Failed(t, 1)
	r.saveJSON(t, failedReleaseFile, s.Konflux.List("Release")[0])
}

func TestStoredFailureAndExpiry(t *testing.T) {
	forEachReleaseWith(t, failedReleaseFile, func(t *testing.T, dir string) {
		s, _ := tasktest.Sample(t)
		release := stored(t, s, dir, failedReleaseFile)
		s.Konflux.PutYAML(release)
		s.Konflux.Patch("Release", `status: {conditions: [{type: Released, status: "False", reason: Failed}]}`)
		workingTree().watch(t, s, http.StatusGone)
		state := s.Konflux.List("ConfigMap")[0].Object["data"].(map[string]any)["state.json"].(string)
		cause := gjson.Get(release, "status.artifacts.failedTasks.tag-image.error").Str
		tasktest.Contains(t, gjson.Get(state, "outbox.#.lines|@flatten").String(),
			"failed in task tag-image: "+cause[:20], "expires at 2001-09-09T01:46:40Z")
	})
}
