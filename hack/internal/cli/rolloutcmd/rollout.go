// Package rolloutcmd is nightshift rollout.
package rolloutcmd

import (
	"context"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// Command returns nightshift rollout, with its subcommands.
func Command() *cobra.Command {
	return command.Group("rollout", "Roll an operator image out through ACM",
		configMapCommand(), undoCommand(), clearCommand(), statusCommand(), acknowledgeCommand(),
		manifestCommand(), addonCommand(), bundleCommand(), resubscribeCommand())
}

// rolloutFlags are what the rollout commands share.
type rolloutFlags struct {
	flags                  command.Flags
	stream                 command.StreamFlags
	image, nightly, branch string
	dryRun                 bool
}

func (r *rolloutFlags) registerHub(cmd *cobra.Command) {
	r.flags.Register(cmd, command.Hub)
	_ = cmd.Flags().MarkHidden("namespace") // ACM's namespaces are fixed.
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "show the change as a diff, and write nothing")
}

func (r *rolloutFlags) register(cmd *cobra.Command) {
	r.registerHub(cmd)
	r.stream.Register(cmd)
	r.stream.OfferComponent(cmd)
	cmd.Flags().StringVar(&r.image, "image", "", "the operator's image, which is pinned to its index digest")
	cmd.Flags().StringVar(&r.nightly, "nightly", "", "an Accepted nightly's tag, or latest")
	cmd.Flags().StringVar(&r.branch, "branch", "",
		"the branch that the nightly's commit must be on, unless it is on a git tag (default: the repository's)")
	cmd.MarkFlagsOneRequired("image", "nightly")
	cmd.MarkFlagsMutuallyExclusive("image", "nightly")
}

// progressLog reports the work on standard error, which leaves standard output to the diff or the JSON.
func progressLog(env command.Env) logrus.FieldLogger { return env.Stderr.Logger(logrus.InfoLevel) }

// pin returns the image that the flags name. pinner says how much of it may be downloaded.
func (r *rolloutFlags) pin(
	ctx context.Context, env command.Env, pinner rollout.Pinner,
) (image rollout.Image, err error) {
	job := fleet.Job{Log: progressLog(env)}
	if err := r.nameImage(env, &job); err != nil {
		return image, err
	}
	image, _, err = job.ChooseImage(ctx, pinner)
	return image, err
}

// nameImage tells a job which image is meant, and where the stream is. A hotfix can do without the stream.
func (r *rolloutFlags) nameImage(env command.Env, job *fleet.Job) (err error) {
	job.Image, job.Nightly, job.Settings.Branch, job.Git = r.image, r.nightly, r.branch, env.Git()
	if job.Registry, err = env.Registry(); err != nil {
		return err
	}
	if r.nightly == "" && !r.stream.IsGiven(env) {
		return nil
	}
	source, err := r.stream.Source(env, r.nightly)
	if err != nil && r.nightly == "" {
		env.Stderr.Warn("cannot tell whether the image was withdrawn: " + err.Error())
		return nil
	}
	job.Source = &source
	return err
}

// warnOfLeftovers only gives advice, so it does not wait long for the hub. It fails only if the command was stopped.
func warnOfLeftovers(ctx context.Context, env command.Env, image rollout.Image) error {
	briefly, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var leftovers []string
	hub, err := env.Cluster()
	if err == nil {
		leftovers, err = rollout.Leftovers(briefly, hub, image)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	env.Stderr.Warn(leftovers...)
	if err != nil {
		env.Stderr.Warn("cannot tell whether a leftover override would hide this upgrade: " + err.Error())
	}
	return nil
}
