package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
)

// Held is what the promotions of one ReleasePlan have recorded of held clusters.
type Held struct {
	Plan  string        `json:"plan"`
	Holds konflux.Holds `json:"holds"`
	// Complete is set if a cluster that is not listed is known not to be held.
	Complete bool `json:"complete"`
}

func heldBy(plan *konflux.ReleasePlan, releases []konflux.Release) []Held {
	holds, complete := konflux.LatestHolds(releases)
	if holds == nil && !complete {
		return nil
	}
	return []Held{{Plan: plan.Name, Holds: append(konflux.Holds{}, holds...), Complete: complete}}
}

// Lines describes each hold in two lines: the cause, and the command that ends it.
func (h Held) Lines() (lines []string) {
	const mostInACommand = 10
	for _, hold := range h.Holds {
		clusters := "NAME"
		if len(hold.Clusters) <= mostInACommand {
			clusters = strings.Join(hold.Clusters, ",")
		}
		cause := fmt.Sprintf("%s did not reach %s: %s",
			hold.Nightly, words.List(slices.Sorted(slices.Values(hold.Clusters))), hold.Why)
		remedy := fmt.Sprintf("to end that hold: nightshift rollout configmap --context HUB --ci-context CI "+
			"--cluster %s --nightly %s --force", words.ForShell(clusters), words.ForShell(hold.Nightly))
		lines = append(lines, words.OneLine(cause), words.OneLine(remedy))
	}
	return lines
}
