// Command cpo-override-check blocks a nightly whose control plane operator overrides are broken.
package main

import (
	"context"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/datadir"
)

type overrideCheck struct {
	params struct {
		SnapshotPath string `name:"snapshotPath" help:"The path of the mapped snapshot within dataDir."`
		DataPath     string `name:"dataPath" help:"The path of the merged data."`
		datadir.Source
	}
	settings cpo.Policy
	results  struct {
		Verdict cpo.Verdict `name:"verdict" help:"pass, fail or skipped."`
	}
}

func main() {
	t := new(overrideCheck)
	t.results.Verdict = cpo.Fail
	task.Main(task.Spec{
		Name:    "cpo-override-check",
		Summary: "Blocks a nightly whose control plane operator overrides are broken.",
		Description: `It reads the overrides file from each mapped component's repository, at the commit that was built and
without a clone. A commit that lacks the file is skipped, never passed.`,
		Params:    &t.params,
		Settings:  &t.settings,
		Results:   &t.results,
		MemoryMiB: 192,
		Run:       t.run,
	})
}

func (t *overrideCheck) run(ctx context.Context, env *task.Env) error {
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
	gate := cpo.Gate{
		Checker: cpo.Checker{Policy: t.settings}, Log: env.Log,
		Git: gitsource.Client{Network: env.Network, CredentialsFile: env.GitCredentialsFile, Checkouts: env.Checkouts, AllowLocal: !env.InPod},
	}
	report, err := gate.Run(ctx, components)
	if err == nil {
		t.results.Verdict = report.Verdict()
	}
	return err
}
