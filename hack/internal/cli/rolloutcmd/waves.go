package rolloutcmd

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/fleet"
)

func readPlan(cmd *cobra.Command, path string) (fleet.Plan, error) {
	if profile := command.ProfileOf(cmd); path == profile.Path && profile.Config.Rollout != nil {
		settings := profile.Config.Fleet()
		return fleet.Plan{Waves: settings.Waves, OnFailure: settings.OnFailure}, nil
	}
	text, err := saved.Bytes(path, cmd.InOrStdin())
	if err != nil {
		return fleet.Plan{}, err
	}
	plan, err := fleet.ParsePlan(text)
	if err != nil {
		return plan, fmt.Errorf("reading %s: %w", path, err)
	}
	return plan, nil
}

func describeLayout(out display.Printer, layout fleet.Layout) {
	for _, wave := range layout.Waves {
		out.Line("Wave %s (%d at a time, soak %s): %s",
			wave.Name, wave.Parallel, wave.Soak.Duration, strings.Join(wave.Clusters, ", "))
	}
	if len(layout.Unassigned) > 0 {
		out.Line("In no wave: %s", strings.Join(layout.Unassigned, ", "))
	}
	out.Line("On failure: %s\n", layout.OnFailure)
}
