// Command cpo-override-check blocks a nightly whose control plane operator overrides are broken.
package main

import (
	"context"
	"errors"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/datadir"
)

type overrideCheck struct {
	params struct {
		SnapshotPath string `name:"snapshotPath" help:"The path of the mapped snapshot within dataDir."`
		DataPath     string `name:"dataPath" help:"The path of the merged data."`
		datadir.Source
	}
	settings cpo.Settings
	flags    struct {
		File    string `name:"file" placeholder:"FILE" help:"Check this file, or - for stdin. No param and no cluster is then needed."`
		Base    string `name:"base" placeholder:"FILE" help:"With --file: the version before the change."`
		Repo    string `name:"repo" placeholder:"URL" help:"With --file: the repository that the images are built from, as a URL or a checkout. It is asked what each image's commit holds."`
		Wants   string `name:"wants" placeholder:"FILE" help:"With --repo: the pull request's description, or - for stdin. Its lines 'branch: 4.20 wants: PR, PR' say what the new images must hold."`
		Offline bool   `name:"offline" help:"Ask no registry."`
		Output  string `name:"output" short:"o" default:"text" enum:"text,json,github" help:"With --file: text, json or github."`
	}
	results results
}

func main() {
	t := new(overrideCheck)
	t.results.set(nil)
	task.Main(task.Spec{
		Name:    "cpo-override-check",
		Summary: "Blocks a nightly whose control plane operator overrides are broken.",
		Description: `It reads the overrides file from each mapped component's repository, at the commit that was built and
without a clone, and asks the registries about its images. A missing image or architecture blocks if the image is new
since the last git tag. A commit that lacks the file is skipped, unless that tag had it.
With --file it checks one file, on a laptop or in a pull request. docs/cpo-overrides.md lists the rules.`,
		Params:     &t.params,
		Settings:   &t.settings,
		Flags:      &t.flags,
		Results:    &t.results,
		MemoryMiB:  192,
		Standalone: func() bool { return t.flags.File != "" },
		Run:        t.run,
	})
}

func (t *overrideCheck) run(ctx context.Context, env *task.Env) (err error) {
	var checker cpo.Checker
	if !t.flags.Offline && !env.Offline {
		if checker.Registry, err = registry.New(env.Network, env.RegistryOptions()); err != nil {
			return err
		}
	}
	if err := readKeyFiles(t.settings.PublicKeys); err != nil {
		return env.BadSettings(err)
	}
	if t.flags.File != "" {
		return t.checkFile(ctx, env, checker)
	}
	if t.flags.Base != "" || t.flags.Repo != "" || t.flags.Wants != "" {
		return task.BadParam("",
			errors.New("--base, --repo and --wants check one file, and there is no --file: add it, or remove them"))
	}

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
	checker.Policy = t.settings.Policy
	check := cpo.SnapshotCheck{
		Checker: checker, Log: env.Log,
		Git: env.Git(), Disabled: !t.settings.Enabled,
	}
	report, err := check.Run(ctx, components)
	t.results.set(report)
	if errors.Is(err, network.ErrUnavailable) {
		t.results.TestOutput.Result = "ERROR" // The check could not be made, which is not a failed one.
	}
	return err
}
