package cli

import (
	"context"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/stream"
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
	// nightlies and nightlySource are set by pin, if the image is a nightly.
	nightlies     *stream.Stream
	nightlySource stream.Source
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
	pinner.Log = r.log()
	if pinner.Registry, err = r.registry(); err != nil {
		return image, err
	}
	if r.nightly == "" {
		if image, err = pinner.Pin(ctx, r.image); err != nil {
			return image, err
		}
		return image, r.checkNotWithdrawn(ctx, image)
	}
	pinner.Merged = stream.MergeCheck{Git: r.git(), Branch: r.branch}
	r.nightlies, r.nightlySource, r.nightly, err = r.readStreamOf(ctx, &r.clusterFlags, r.nightly)
	if err != nil {
		return image, err
	}
	if image, err = pinner.PinNightly(ctx, r.nightlies, r.nightly); err != nil {
		return image, err
	}
	r.stderr.line("%s is Accepted, and is %s", image.Nightly, image)
	return image, nil
}

// checkNotWithdrawn is for a hotfix, which must work without the stream. So only a withdrawal that is seen bars it.
func (r *rolloutFlags) checkNotWithdrawn(ctx context.Context, image rollout.Image) error {
	if !r.namesCI() && r.controller == "" && (r.live() || len(r.sandbox.Streams.Refs()) == 0) {
		return nil
	}
	briefly, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	nightlies, _, err := r.readStream(briefly, &r.clusterFlags)
	if err != nil {
		r.stderr.warn("cannot tell whether the image was withdrawn: " + err.Error())
		return ctx.Err()
	}
	return nightlies.CheckNotWithdrawn(image.Digest)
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
