package rolloutcmd

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/pkg/bundle"
	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/rollout"
)

type addonFlags struct {
	fileFlags
	name, from, repo string
	tracker          command.TrackerFlag
}

func addonCommand() *cobra.Command {
	a := new(addonFlags)
	cmd := a.newCommand("addon DIR (--image IMAGE | --nightly TAG)",
		"Add the next OCM addon version to a managed-tenants-bundles checkout, and print its merge request", a.plan)
	a.registerRelease(cmd, "the addon's new version (default: the next)")
	cmd.Flags().StringVar(&a.name, "addon", "advanced-cluster-management", "the addon's directory within addons")
	cmd.Flags().StringVar(&a.from, "from", "", "the commit of the image that is replaced, if that image cannot be read")
	cmd.Flags().StringVar(&a.repo, "repo", "", "HyperShift's repository, as a URL or a checkout (default: the image's)")
	a.tracker.Register(cmd)
	return cmd
}

func (a *addonFlags) plan(ctx context.Context, env command.Env, dir string) (*bundle.Edit, error) {
	tracker, err := a.tracker.Parse()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, "main")); err != nil {
		dir = filepath.Join(dir, "addons", a.name)
	}
	edit, err := bundle.NextAddon(dir, a.release)
	if err != nil {
		return nil, err
	}
	if edit.Replaced == a.release.Operator.String() && len(edit.Paths()) == 0 {
		return edit, nil
	}
	log, err := a.changelogFrom(ctx, env, edit.Replaced)
	if err != nil {
		edit.Warnings = append(edit.Warnings,
			"the merge request has no changelog, which nightshift changelog can make: "+err.Error())
	} else {
		log.Tracker = tracker
	}
	a.mergeRequest = edit.MergeRequest(a.release.Operator, log)
	return edit, nil
}

func (a *addonFlags) changelogFrom(
	ctx context.Context, env command.Env, replaced string,
) (*changelog.Changelog, error) {
	from := nightly.Source{Commit: a.from}
	if from.Commit == "" {
		images, err := env.Registry()
		if err != nil {
			return nil, err
		}
		old, _ := rollout.Pinner{Registry: images}.Pin(ctx, replaced) // If this fails, the commit stays unknown.
		from.Commit = old.Source.Commit
	}
	to := a.release.Operator.Source
	if from.Commit == "" || to.Commit == "" {
		return nil, errors.New("the commit of the old image (--from) or of the new one (--commit) is not known")
	}
	if a.repo == "" && to.Repository == "" {
		return nil, errors.New("the repository is not known: give --repo")
	}
	return env.ChangesBetween(ctx, a.repo, from, to)
}
