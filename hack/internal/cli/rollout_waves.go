package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/rollout"
)

func (o *overrideFlags) readWaves(cmd *cobra.Command) error {
	text, err := saved.Bytes(o.waves, cmd.InOrStdin())
	if err != nil {
		return err
	}
	plan, err := fleet.ParsePlan(text)
	if err != nil {
		return fmt.Errorf("reading %s: %w", o.waves, err)
	}
	if o.layout, err = plan.Resolve(cmd.Context(), o.override.Hub); err != nil {
		return err
	}
	o.stderr.warn(o.layout.Warnings...)
	o.clusters = o.layout.Clusters()
	return nil
}

func (o *overrideFlags) rollWaves(ctx context.Context, out printer, image rollout.Image, allowUnchecked bool) error {
	waves := fleet.Rollout{Override: o.override, Layout: o.layout, AllowUncheckedTenants: allowUnchecked}
	if image.Nightly != "" {
		// The rerun of a dead rollout must not take the fleet back from the nightly that has taken over.
		waves.Override.ForwardOnly, waves.Override.Nightlies = !o.override.Force, o.nightlies
		waves.BeforeWave = fleet.StillAccepted(o.nightlySource, image.Nightly, o.log())
	}
	if o.override.DryRun && !o.json {
		describeLayout(out, o.layout)
	}
	results, err := waves.Run(ctx, image)
	return o.report(out, results, err)
}

// chooseRollout has an undo of waves pass over the clusters that the rollout did not reach.
func (o *overrideFlags) chooseRollout(ctx context.Context) error {
	if o.waves == "" || o.override.UndoOnly != "" {
		return nil
	}
	clusters, err := o.override.Clusters(o.clusters...)
	if err == nil {
		o.override.UndoOnly, err = clusters.LastRollout(ctx)
	}
	return err
}

func describeLayout(out printer, layout fleet.Layout) {
	for _, wave := range layout.Waves {
		out.line("Wave %s (%d at a time, soak %s): %s",
			wave.Name, wave.Parallel, wave.Soak.Duration, strings.Join(wave.Clusters, ", "))
	}
	if len(layout.Unassigned) > 0 {
		out.line("In no wave: %s", strings.Join(layout.Unassigned, ", "))
	}
	out.line("On failure: %s\n", layout.OnFailure)
}
