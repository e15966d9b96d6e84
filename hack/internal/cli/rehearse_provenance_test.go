package cli_test

import (
	"encoding/json"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestRehearseTheSignedSample(t *testing.T) {
	t.Parallel()
	report := output(t, "rehearse -o json --pipeline nightly-release-tag-verified")
	tasktest.Equal(t, pick(report, `tasks.#(name=="verify-provenance").results.verdict`), `"pass"`)
	tasktest.Equal(t, pick(report, "tags.#"), "1")
}

func TestRehearseFindsThePolicyAsItFindsTheAdmission(t *testing.T) {
	if !tasktest.Long() {
		t.Skip("it rehearses six times: set NIGHTSHIFT_LONG_TESTS")
	}
	t.Parallel()
	s, sample := tasktest.Sample(t)
	s.SignSample(sample)
	kubeconfig := s.WriteFile("kubeconfig", s.Konflux.Kubeconfig(sandbox.AdminToken))
	live := func(more ...string) tasktest.Outcome {
		return nightshift(t, "", "rehearse --release "+sample.References.Release+" --kubeconfig "+kubeconfig, more...)
	}
	failed := func(outcome tasktest.Outcome, phrase string) {
		t.Helper()
		tasktest.Equal(t, outcome.Code, 1)
		tasktest.Contains(t, outcome.Stdout+outcome.Log, phrase)
		tasktest.Lacks(t, outcome.Stdout, ".nightly-")
	}
	failed(live("--pipeline=nightly-release-tag-verified"), "no section nightshift.verify-provenance")

	s.Konflux.Patch("ReleasePlanAdmission",
		`{"spec": {"data": {"nightshift": {"verify-provenance": `+sample.ProvenanceSettings()+`}}}}`)
	failed(live(), "point the admission at nightly-release-tag-verified")

	s.Konflux.Patch("ReleasePlanAdmission", `{"spec": {"pipeline": {"pipelineRef": {"resolver": "bundles",
		"params": [{"name": "name", "value": "hypershift-nightly-release-tag-verified"}]}}}}`)
	outcome := live()
	outcome.Succeeded(t)
	tasktest.Contains(t, outcome.Stdout, "verify-provenance", ".nightly-")

	saved := func(kinds ...string) tasktest.Outcome {
		var objects []byte
		for _, kind := range append(kinds, "Release", "ReleasePlan", "ReleasePlanAdmission", "Snapshot") {
			objects = append(objects, tasktest.Must(json.Marshal(s.Konflux.List(kind)))...)
		}
		return nightshift(t, string(objects), "rehearse -f -")
	}
	saved("EnterpriseContractPolicy", "Secret").Succeeded(t)
	failed(saved("EnterpriseContractPolicy"), "the Secret openshift-pipelines/public-key")
	failed(saved(), "EnterpriseContractPolicy crt-redhat-acm-tenant/hypershift-nightly")
}
