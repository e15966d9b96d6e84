package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/rollout"
)

type fileFlags struct {
	rolloutFlags
	release          rollout.Release
	commit, cliImage string
	log              logrus.FieldLogger
	// mergeRequest is set only for an addon.
	mergeRequest string
}

// command makes one of the commands that edit files. plan writes nothing.
func (f *fileFlags) command(use, short string, plan func(ctx context.Context, path string) (*rollout.Edit, error)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1), RunE: f.run(func(cmd *cobra.Command, out printer, args []string) error {
		f.log = progressLog(cmd)
		if err := f.pinImages(cmd.Context()); err != nil {
			return err
		}
		edit, err := plan(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		for _, warning := range edit.Warnings {
			f.log.Warn(warning)
		}
		f.warnOfLeftovers(cmd.Context(), f.log, f.release.Operator)
		if !f.dryRun {
			if err := edit.Write(); err != nil {
				return err
			}
		}
		return f.report(out, edit)
	})}
	f.register(cmd)
	cmd.Flags().StringVar(&f.commit, "commit", "", "the image's full commit id, if the image does not give it")
	return cmd
}

func (f *fileFlags) pinImages(ctx context.Context) (err error) {
	if f.release.Operator, err = f.pin(ctx, f.log); err != nil {
		return err
	}
	source := &f.release.Operator.Source
	if f.commit != "" && !strings.HasPrefix(f.commit, source.Commit) {
		return fmt.Errorf("--commit is %s, but the image was built from %s", f.commit, source.Commit)
	}
	if source.Commit = cmp.Or(f.commit, source.Commit); f.cliImage == "" {
		return nil
	}
	images, err := f.registry()
	if err != nil {
		return err
	}
	cli, err := rollout.Pin(ctx, images, f.cliImage, f.log)
	cli.Source.Commit = cmp.Or(cli.Source.Commit, f.commit)
	f.release.CLI = &cli
	return err
}

func (f *fileFlags) report(out printer, edit *rollout.Edit) error {
	return f.print(out, struct {
		Image        string   `json:"image"`
		Version      string   `json:"version,omitempty"`
		Paths        []string `json:"paths"`
		Diff         string   `json:"diff"`
		DryRun       bool     `json:"dryRun"`
		Warnings     []string `json:"warnings,omitempty"`
		MergeRequest string   `json:"mergeRequest,omitempty"`
	}{f.release.Operator.String(), edit.Version, edit.Paths(), edit.Diff(), f.dryRun, edit.Warnings, f.mergeRequest}, func() {
		switch {
		case len(edit.Paths()) == 0:
			f.log.Info("The image is there already, so nothing changes.")
		case f.dryRun:
			out.diff(edit.Diff())
		default:
			f.log.Infof("Wrote %s. Nothing is committed or pushed.", strings.Join(edit.Paths(), ", "))
		}
		if f.mergeRequest != "" {
			out.line("%s", strings.TrimSpace(f.mergeRequest))
		}
	})
}

func manifestCommand() *cobra.Command {
	f := new(fileFlags)
	return f.command("manifest FILE (--image IMAGE | --nightly TAG)", "Update HyperShift's entry in an image manifest",
		func(ctx context.Context, path string) (*rollout.Edit, error) {
			images, err := f.registry()
			if err != nil {
				return nil, err
			}
			return rollout.Manifest(ctx, path, f.release.Operator, images)
		})
}

func (f *fileFlags) registerRelease(cmd *cobra.Command, versionUsage string) {
	cmd.Flags().StringVar(&f.release.Version, "version", "", versionUsage)
	cmd.Flags().StringVar(&f.cliImage, "cli-image", "", "an image for hypershift_cli, to move that too")
}

func bundleCommand() *cobra.Command {
	f := new(fileFlags)
	cmd := f.command("bundle DIR --version VERSION (--image IMAGE | --nightly TAG)", "Turn an MCE bundle into the next one",
		func(_ context.Context, dir string) (*rollout.Edit, error) { return rollout.Bundle(dir, f.release) })
	f.registerRelease(cmd, "the new version, which must sort above the old")
	_ = cmd.MarkFlagRequired("version")
	return cmd
}

type addonFlags struct {
	fileFlags
	name, from, repo string
}

func addonCommand() *cobra.Command {
	a := new(addonFlags)
	cmd := a.command("addon DIR (--image IMAGE | --nightly TAG)",
		"Add the next OCM addon version to a managed-tenants-bundles checkout, and print its merge request", a.plan)
	a.registerRelease(cmd, "the addon's new version (default: the next)")
	cmd.Flags().StringVar(&a.name, "addon", "advanced-cluster-management", "the addon's directory within addons")
	cmd.Flags().StringVar(&a.from, "from", "", "the commit of the image that is replaced, if that image cannot be read")
	cmd.Flags().StringVar(&a.repo, "repo", "", "HyperShift's repository, as a URL or a checkout (default: the image's)")
	return cmd
}

func (a *addonFlags) plan(ctx context.Context, dir string) (*rollout.Edit, error) {
	if _, err := os.Stat(filepath.Join(dir, "main")); err != nil {
		dir = filepath.Join(dir, "addons", a.name)
	}
	edit, err := rollout.Addon(dir, a.release)
	if err != nil || edit.Replaced == a.release.Operator.String() && len(edit.Paths()) == 0 {
		return edit, err
	}
	log, err := a.changelogFrom(ctx, edit.Replaced)
	if err != nil {
		edit.Warnings = append(edit.Warnings, fmt.Sprintf("the merge request has no changelog, which nightshift changelog can make: %v", err))
	}
	a.mergeRequest = edit.MergeRequest(a.release.Operator, log)
	return edit, nil
}

func (a *addonFlags) changelogFrom(ctx context.Context, replaced string) (*changelog.Changelog, error) {
	images, err := a.registry()
	if err != nil {
		return nil, err
	}
	from, to := a.from, a.release.Operator.Source
	if from == "" {
		old, _ := rollout.Pin(ctx, images, replaced, nil)
		from = old.Source.Commit
	}
	if from == "" || to.Commit == "" {
		return nil, errors.New("the commit of the old image (--from) or of the new one (--commit) is not known")
	}
	git, repository, err := a.openRepository(ctx, a.repo, to.Repository)
	if err == nil {
		from, err = resolve(ctx, git, repository, from)
	}
	if err != nil {
		return nil, err
	}
	return changelog.Between(ctx, git, repository, from, to.Commit)
}
