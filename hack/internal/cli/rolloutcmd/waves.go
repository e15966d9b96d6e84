package rolloutcmd

import (
	"fmt"
	"io"
	"strings"

	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/fleet"
)

func readPlan(path string, stdin io.Reader) (fleet.Plan, error) {
	text, err := saved.Bytes(path, stdin)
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
