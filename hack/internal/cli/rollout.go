package cli

import (
	"context"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/rollout"
)

func rolloutCommand() *cobra.Command {
	return commandGroup("rollout", "Roll an operator image out through ACM",
		configMapCommand(), undoCommand(), clearCommand(), rolloutStatusCommand(), acknowledgeCommand(),
		manifestCommand(), addonCommand(), bundleCommand(), resubscribeCommand())
}

// rolloutFlags are what the rollout commands share.
type rolloutFlags struct {
	clusterFlags
	outputFlag
	streamFlags
	image, nightly, branch string
	dryRun                 bool
}

func (r *rolloutFlags) registerHub(cmd *cobra.Command) {
	r.clusterFlags.register(cmd, "the ACM hub")
	_ = cmd.Flags().MarkHidden("namespace") // ACM's namespaces are fixed.
	r.outputFlag.register(cmd)
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "show the change as a diff, and write nothing")
}

func (r *rolloutFlags) register(cmd *cobra.Command) {
	r.registerHub(cmd)
	r.streamFlags.register(cmd)
	r.offerComponent(cmd)
	cmd.Flags().StringVar(&r.image, "image", "", "the operator's image, which is pinned to its index digest")
	cmd.Flags().StringVar(&r.nightly, "nightly", "", "an Accepted nightly's tag, or latest")
	cmd.Flags().StringVar(&r.branch, "branch", "",
		"the branch that the nightly's commit must be on, unless it is on a git tag (default: the repository's)")
	cmd.MarkFlagsOneRequired("image", "nightly")
	cmd.MarkFlagsMutuallyExclusive("image", "nightly")
}

// log tells of the work on standard error, which leaves standard output to the diff or the JSON.
func (r *rolloutFlags) log() logrus.FieldLogger { return r.stderr.logger(logrus.InfoLevel) }

// pin returns the image that the flags name. pinner says how much of it may be downloaded.
func (r *rolloutFlags) pin(ctx context.Context, pinner rollout.Pinner) (image rollout.Image, err error) {
	job := fleet.Job{Log: r.log()}
	if err := r.nameImage(&job); err != nil {
		return image, err
	}
	image, _, err = job.ChooseImage(ctx, pinner)
	return image, err
}

// nameImage tells a job which image is meant, and where the stream is. A hotfix can do without the stream.
func (r *rolloutFlags) nameImage(job *fleet.Job) (err error) {
	job.Image, job.Nightly, job.Settings.Branch, job.Git = r.image, r.nightly, r.branch, r.git()
	if job.Registry, err = r.registry(); err != nil {
		return err
	}
	hasStream := r.namesCI() || r.controller != "" || r.imagestream != "" ||
		(!r.live() && len(r.sandbox.Streams.Refs()) > 0)
	if r.nightly == "" && !hasStream {
		return nil
	}
	if err := r.chooseStreamOf(r.nightly); err != nil {
		return err
	}
	source, err := r.completeSource(&r.clusterFlags)
	if err != nil && r.nightly == "" {
		r.stderr.warn("cannot tell whether the image was withdrawn: " + err.Error())
		return nil
	}
	job.Source = &source
	return err
}

// warnOfLeftovers only gives advice, so it does not wait long for the hub. It fails only if the command was stopped.
func (r *rolloutFlags) warnOfLeftovers(ctx context.Context, image rollout.Image) error {
	briefly, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var leftovers []string
	hub, err := r.cluster()
	if err == nil {
		leftovers, err = rollout.Leftovers(briefly, hub, image)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.stderr.warn(leftovers...)
	if err != nil {
		r.stderr.warn("cannot tell whether a leftover override would hide this upgrade: " + err.Error())
	}
	return nil
}
