package tasks_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestVerifyProvenance(t *testing.T) {
	s, sample := tasktest.Sample(t)
	chains := s.SignSample(sample)
	env := []string{"KUBECONFIG=" + s.WriteFile("kubeconfig", s.Konflux.Kubeconfig(sandbox.AdminToken))}
	run := func(env []string, image, sections string, args ...string) tasktest.Outcome {
		dir := tasktest.Dir(t, map[string]string{
			"run/snapshot.json": fmt.Sprintf(`{"components": [{"name": %q, "containerImage": %q,
				"source": {"git": {"url": %q, "revision": %q}}}]}`,
				sandbox.SampleComponent, image, sample.GitURL, sample.Repository.Tip()),
			"run/data.json": `{"nightshift": {` + sections + `}}`,
			"run/release_plan_admission.json": `{"metadata": {"namespace": "` + sandbox.SampleNamespace + `"},
				"spec": {"policy": "hypershift-nightly"}}`,
		})
		return runTask(t, "verify-provenance", env,
			append(args, "--dataDir="+dir, "--snapshotPath=run/snapshot.json", "--dataPath=run/data.json")...)
	}
	want := func(outcome tasktest.Outcome, verdict, result string) {
		t.Helper()
		tasktest.Equal(t, outcome.Results["verdict"], verdict)
		tasktest.Equal(t, gjson.Get(outcome.Results["TEST_OUTPUT"], "result").Str, result)
	}
	section := `"verify-provenance": ` + sample.ProvenanceSettings()
	unsigned := sample.PushOperator(s.Registry, sample.Repository.Commits[0])

	manual := run(env, sample.Image, section)
	manual.Succeeded(t, "Verified "+sandbox.SampleComponent)
	want(manual, "pass", "SUCCESS")

	// With the policy in its param, or all in flags, it needs no cluster.
	run(nil, sample.Image, section, fmt.Sprintf(`--enterpriseContractPolicy={"publicKey": %q}`, chains.PublicKey())).
		Succeeded(t)
	run(nil, sample.Image, "",
		"--public-keys="+chains.PublicKey(), "--builds="+gjson.Get(sample.ProvenanceSettings(), "builds.0").Raw).Succeeded(t)

	refused := run(env, unsigned, section)
	refused.Refused(t, "provenance", "rule signature")
	want(refused, "fail", "FAILURE")

	reported := run(env, unsigned, strings.Replace(section, `{"builds"`, `{"failOn": "never", "builds"`, 1))
	reported.Succeeded(t, "WARNING: failOn is never", "breaks the rule signature")
	want(reported, "fail", "FAILURE")

	missing := run(env, sample.Image, "")
	missing.Refused(t, "bad-settings", "nightshift.verify-provenance")
	want(missing, "fail", "ERROR")
	run(env, sample.Image, `"verify-provenance": null`).Refused(t, "provenance", "rule entry")
	run(env, sample.Image, strings.Replace(section, `"refs"`, `"ref"`, 1)).
		Failed(t, 1, `unknown key "ref"`, `the nearest valid key is "refs"`)

	s.Intercept(func(_ string, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "down", http.StatusServiceUnavailable)
	})
	outage := run(env, sample.Image, section)
	outage.Failed(t, 3, "this is an outage")
	want(outage, "fail", "ERROR")
}
