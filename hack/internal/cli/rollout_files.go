package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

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
type planner func(ctx context.Context, path string) (*bundle.Edit, error)

// command makes one of the commands that edit files.
func (f *fileFlags) command(use, short string, plan planner) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1),
		RunE: f.run(func(cmd *cobra.Command, out printer, args []string) error {
			return f.edit(cmd.Context(), out, plan, args[0])
		}),
	}
	f.register(cmd)
	cmd.Flags().StringVar(&f.commit, "commit", "", "the image's full commit id, if the image does not give it")
	return cmd
}

func (f *fileFlags) edit(ctx context.Context, out printer, plan planner, path string) error {
	if err := f.pinOperator(ctx); err != nil {
		return err
	}
	if err := f.pinCLI(ctx); err != nil {
		return err
	}
	edit, err := plan(ctx, path)
	if err != nil {
		return err
	}
	f.stderr.warn(edit.Warnings...)
	// This is the last wait, and so the last chance to stop before the files are written.
	if err := f.warnOfLeftovers(ctx, f.release.Operator); err != nil {
		return err
	}
	if !f.dryRun {
		if err := edit.Write(); err != nil {
			return err
		}
	}
	return f.report(out, edit)
}

func (f *fileFlags) pinOperator(ctx context.Context) error {
	image, err := f.pin(ctx, rollout.Pinner{CommitKnown: f.commit != ""})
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

func (f *fileFlags) pinCLI(ctx context.Context) error {
	if f.cliImage == "" {
		return nil
	}
	images, err := f.registry()
	if err != nil {
		return err
	}
	cli, err := rollout.Pinner{Registry: images, Log: f.log(), CommitKnown: f.commit != ""}.Pin(ctx, f.cliImage)
	if err != nil {
		return err
	}
	cli.Source.Commit = cmp.Or(cli.Source.Commit, f.commit)
	f.release.CLI = &cli
	return nil
}

func (f *fileFlags) report(out printer, edit *bundle.Edit) error {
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
	return f.print(out, report, func() {
		switch {
		case len(edit.Paths()) == 0:
			f.stderr.line("The image is there already, so nothing changes.")
		case f.dryRun:
			out.diff(edit.Diff())
		default:
			f.stderr.line("Wrote %s. Nothing is committed or pushed.", strings.Join(edit.Paths(), ", "))
		}
		if f.mergeRequest != "" {
			out.markdown(strings.TrimSpace(f.mergeRequest))
		}
	})
}

func manifestCommand() *cobra.Command {
	f := new(fileFlags)
	return f.command("manifest FILE (--image IMAGE | --nightly TAG)", "Update HyperShift's entry in an image manifest",
		func(ctx context.Context, path string) (*bundle.Edit, error) {
			images, err := f.registry()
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
	cmd := f.command("bundle DIR --version VERSION (--image IMAGE | --nightly TAG)",
		"Turn an MCE bundle into the next one",
		func(_ context.Context, dir string) (*bundle.Edit, error) { return bundle.Next(dir, f.release) })
	f.registerRelease(cmd, "the new version, which must sort above the old")
	_ = cmd.MarkFlagRequired("version")
	return cmd
}
