// Command verify-provenance lets only what Konflux built from an allowed ref become a nightly.
package main

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/provenance"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/datadir"
)

type verifyProvenance struct {
	params struct {
		SnapshotPath string `name:"snapshotPath" help:"The path of the mapped snapshot within dataDir."`
		DataPath     string `name:"dataPath" help:"The path of the merged data."`
		Policy       string `name:"enterpriseContractPolicy" default:"" help:"The policy's spec as JSON, as release-service passes it, or its namespace/name. If empty, the policy that the admission names is read."`
		datadir.Source
	}
	settings provenance.Settings
	results  struct {
		Verdict    string             `name:"verdict" help:"pass or fail. With failOn: never it can be fail although the task succeeds."`
		TestOutput konflux.TestOutput `name:"TEST_OUTPUT" help:"The outcome in the JSON form of Konflux's test tasks."`
	}
}

func main() {
	t := new(verifyProvenance)
	t.setResults(provenance.Report{})
	task.Main(task.Spec{
		Name:    "verify-provenance",
		Summary: "Lets only what Konflux built from an allowed ref become a nightly.",
		Description: `Each mapped component's image must be signed, one attestation must show that a run without a failed
task built it from the Snapshot's commit on an allowed ref, and git must agree. It does not evaluate the policy's rules.
docs/provenance.md says what that proves.`,
		Params:    &t.params,
		Settings:  &t.settings,
		Results:   &t.results,
		MemoryMiB: 256,
		Run:       t.run,
	})
}

func (t *verifyProvenance) run(ctx context.Context, env *task.Env) error {
	dir, err := t.params.Restore(ctx, env)
	if err != nil {
		return err
	}
	components, err := dir.Components(t.params.SnapshotPath)
	if err != nil {
		return err
	}
	if err := dir.LoadSettings(t.params.DataPath); err != nil {
		return err
	}
	if !env.HasSection("verify-provenance") && t.settings.Builds == nil {
		return provenance.ErrNoSettings
	}
	gate := provenance.Gate{
		Settings: t.settings, Policy: strings.TrimSpace(t.params.Policy), Git: env.Git(), Log: env.Log,
		Konflux: func() (*kube.Client, error) { return kube.Kubeconfig{}.Connect(env.Network) },
	}
	if gate.Policy == "" && len(t.settings.PublicKeys) == 0 {
		if gate.Policy, err = t.policyOfAdmission(dir); err != nil {
			return err
		}
	}
	if gate.Registry, err = registry.New(env.Network, env.RegistryOptions()); err != nil {
		return err
	}
	report, err := gate.Run(ctx, components)
	t.setResults(report)
	return err
}

// policyOfAdmission reads the admission from where collect-data has put it, beside the data.
func (t *verifyProvenance) policyOfAdmission(dir *datadir.Dir) (string, error) {
	var admission konflux.Admission
	err := dir.ReadJSON(path.Join(path.Dir(t.params.DataPath), "release_plan_admission.json"), &admission)
	if err != nil {
		return "", fmt.Errorf("reading the admission, since enterpriseContractPolicy and publicKeys are empty: %w", err)
	}
	return admission.PolicyRef(), nil
}

func (t *verifyProvenance) setResults(report provenance.Report) {
	out := konflux.NewTestOutput()
	out.Successes, out.Failures = len(report.Passed), len(report.Refusals)
	t.results.Verdict = "fail"
	switch {
	case report.Pass():
		t.results.Verdict = "pass"
		out.Result, out.Note = "SUCCESS", "every component is verified"
	case len(report.Refusals) > 0:
		first := report.Refusals[0]
		out.Result, out.Note = "FAILURE", fmt.Sprintf("%.253s breaks the rule %s", first.Component, first.Rule)
	}
	t.results.TestOutput = out
}
