package cli

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/rollout"
)

func rolloutCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rollout", Short: "Roll an operator image out through ACM", Args: cobra.NoArgs, RunE: needSubcommand}
	cmd.AddCommand(configMapCommand(), undoCommand(), manifestCommand(), addonCommand(), bundleCommand(), resubscribeCommand())
	return cmd
}

// rolloutFlags are what the rollout commands share.
type rolloutFlags struct {
	world
	format
	streamFlags
	image, nightly string
	dryRun         bool
}

func (r *rolloutFlags) registerHub(cmd *cobra.Command) {
	r.world.register(cmd, "the ACM hub")
	_ = cmd.Flags().MarkHidden("namespace") // ACM's namespaces are fixed.
	r.format.register(cmd)
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "show the change as a diff, and write nothing")
}

func (r *rolloutFlags) register(cmd *cobra.Command) {
	r.registerHub(cmd)
	r.streamFlags.register(cmd)
	cmd.Flags().StringVar(&r.image, "image", "", "the operator's image, which is pinned to its index digest")
	cmd.Flags().StringVar(&r.nightly, "nightly", "", "an Accepted nightly's tag, or latest")
	cmd.MarkFlagsOneRequired("image", "nightly")
	cmd.MarkFlagsMutuallyExclusive("image", "nightly")
}

// pin returns the image that the flags name.
func (r *rolloutFlags) pin(ctx context.Context, log logrus.FieldLogger) (rollout.Image, error) {
	images, err := r.registry()
	if err != nil {
		return rollout.Image{}, err
	}
	if r.nightly == "" {
		return rollout.Pin(ctx, images, r.image, log)
	}
	_, nightlies, err := r.read(ctx, &r.world, false)
	if err != nil {
		return rollout.Image{}, err
	}
	image, err := rollout.PinNightly(ctx, images, nightlies, r.nightly, log)
	if err == nil {
		log.Infof("%s is Accepted, and is %s", image.Nightly, image)
	}
	return image, err
}

// warnOfLeftovers is only advice, so it does not wait long for the hub.
func (r *rolloutFlags) warnOfLeftovers(ctx context.Context, log logrus.FieldLogger, image rollout.Image) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var leftovers []string
	hub, err := r.cluster()
	if err == nil {
		leftovers, err = rollout.Leftovers(ctx, hub, image)
	}
	for _, leftover := range leftovers {
		log.Warn(leftover)
	}
	if err != nil {
		log.Warnf("cannot tell whether a leftover override would hide this upgrade: %v", err)
	}
}

// progressLog writes to standard error, which leaves standard output to the diff or the JSON.
func progressLog(cmd *cobra.Command) logrus.FieldLogger {
	return &logrus.Logger{Out: io.Discard, Formatter: printingFormatter{newPrinter(cmd.ErrOrStderr())}, Level: logrus.InfoLevel}
}

type printingFormatter struct{ printer }

func (f printingFormatter) Format(entry *logrus.Entry) ([]byte, error) {
	if entry.Level <= logrus.WarnLevel {
		f.warn(entry.Message)
	} else {
		f.line("%s", entry.Message)
	}
	return nil, nil
}

func (p printer) diff(text string) {
	for line := range strings.Lines(text) {
		p.line("%s", coloured{cmp.Or(map[byte]tone{'+': good, '-': bad}[line[0]], neutral), strings.TrimSuffix(line, "\n")})
	}
}
