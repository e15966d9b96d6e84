package fleet_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
)

func TestNobodyIsAdvisedToForceANightlyThatIsInDoubt(t *testing.T) {
	outcome := fleet.Outcome{Results: []rollout.Result{{Cluster: "a", Hold: &rollout.Hold{}}, {Cluster: "b"}}}
	for failure, want := range map[error]bool{
		rollout.ErrHeld: true, network.ErrUnavailable: true, errors.New("a pull was refused"): false,
		rollout.ErrBadImage: false, rollout.ErrBackedOut: false, rollout.ErrOverwritten: false,
		rollout.ErrSuperseded: false, fleet.ErrNoLongerAccepted: false, &rollout.Harm{Uncertain: true}: false,
	} {
		holds, got := outcome.Holds("", fmt.Errorf("wave a: %w", failure))
		if got != want || (got && len(holds) != 1) {
			t.Errorf("after %q: got %v and %t, want %t", failure, holds, got, want)
		}
	}
}
