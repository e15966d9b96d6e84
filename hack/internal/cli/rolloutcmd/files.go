package rolloutcmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/pkg/bundle"
	"github.com/nightshift/nightshift/pkg/rollout"
)

type fileFlags struct {
	rolloutFlags
	release          bundle.Release
	commit, cliImage string
	// mergeRequest is set only for an addon.
	mergeRequest string
}

// A planner works out the change to the file or directory at path, and writes nothing.
type planner func(ctx context.Context, env command.Env, path string) (*bundle.Edit, error)

// newCommand makes one of the commands that edit files.
func (f *fileFlags) newCommand(use, short string, plan planner) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1),
		RunE: f.flags.Run(func(cmd *cobra.Command, env command.Env, args []string) error {
			return f.edit(cmd.Context(), env, plan, args[0])
		}),
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.commit, "commit", "", "the image's full commit id, if the image does not give it")
	return cmd
}

func (f *fileFlags) edit(ctx context.Context, env command.Env, plan planner, path string) error {
	if err := f.pinOperator(ctx, env); err != nil {
		return err
	}
	if err := f.pinCLI(ctx, env); err != nil {
		return err
	}
	edit, err := plan(ctx, env, path)
	if err != nil {
		return err
	}
	env.Stderr.Warn(edit.Warnings...)
	// This is the last wait, and so the last chance to stop before the files are written.
	if err := warnOfLeftovers(ctx, env, f.release.Operator); err != nil {
		return err
	}
	if !f.dryRun {
		if err := edit.Write(); err != nil {
			return err
		}
	}
	return f.report(env, edit)
}

func (f *fileFlags) pinOperator(ctx context.Context, env command.Env) error {
	image, err := f.pin(ctx, env, rollout.Pinner{CommitKnown: f.commit != ""})
	if err != nil {
		return err
	}
	if f.commit != "" {
		if !strings.HasPrefix(f.commit, image.Source.Commit) {
			return fmt.Errorf("--commit is %s, but the image was built from %s", f.commit, image.Source.Commit)
		}
		image.Source.Commit = f.commit
	}
	f.release.Operator = image
	return nil
}

func (f *fileFlags) pinCLI(ctx context.Context, env command.Env) error {
	if f.cliImage == "" {
		return nil
	}
	images, err := env.Registry()
	if err != nil {
		return err
	}
	cli, err := rollout.Pinner{Registry: images, Log: progressLog(env), CommitKnown: f.commit != ""}.Pin(ctx, f.cliImage)
	if err != nil {
		return err
	}
	cli.Source.Commit = cmp.Or(cli.Source.Commit, f.commit)
	f.release.CLI = &cli
	return nil
}

func (f *fileFlags) report(env command.Env, edit *bundle.Edit) error {
	report := struct {
		Image        string   `json:"image"`
		Version      string   `json:"version,omitempty"`
		Paths        []string `json:"paths"`
		Diff         string   `json:"diff"`
		DryRun       bool     `json:"dryRun"`
		Warnings     []string `json:"warnings,omitempty"`
		MergeRequest string   `json:"mergeRequest,omitempty"`
	}{
		Image: f.release.Operator.String(), Version: edit.Version, Paths: edit.Paths(), Diff: edit.Diff(),
		DryRun: f.dryRun, Warnings: edit.Warnings, MergeRequest: f.mergeRequest,
	}
	return env.Print(report, func() {
		switch {
		case len(edit.Paths()) == 0:
			env.Stderr.Line("The image is there already, so nothing changes.")
		case f.dryRun:
			env.Out.Diff(edit.Diff())
		default:
			env.Stderr.Line("Wrote %s. Nothing is committed or pushed.", strings.Join(edit.Paths(), ", "))
		}
		if f.mergeRequest != "" {
			env.Out.Lines(strings.TrimSpace(f.mergeRequest))
		}
	})
}

func manifestCommand() *cobra.Command {
	f := new(fileFlags)
	return f.newCommand("manifest FILE (--image IMAGE | --nightly TAG)", "Update HyperShift's entry in an image manifest",
		func(ctx context.Context, env command.Env, path string) (*bundle.Edit, error) {
			images, err := env.Registry()
			if err != nil {
				return nil, err
			}
			return bundle.EditManifest(ctx, path, f.release.Operator, images)
		})
}

func (f *fileFlags) registerRelease(cmd *cobra.Command, versionUsage string) {
	cmd.Flags().StringVar(&f.release.Version, "version", "", versionUsage)
	cmd.Flags().StringVar(&f.cliImage, "cli-image", "", "an image for hypershift_cli, to move that too")
}

func bundleCommand() *cobra.Command {
	f := new(fileFlags)
	cmd := f.newCommand("bundle DIR --version VERSION (--image IMAGE | --nightly TAG)",
		"Turn an MCE bundle into the next one",
		func(_ context.Context, _ command.Env, dir string) (*bundle.Edit, error) {
			return bundle.Next(dir, f.release)
		})
	f.registerRelease(cmd, "the new version, which must sort above the old")
	_ = cmd.MarkFlagRequired("version")
	return cmd
}
