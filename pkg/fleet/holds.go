package fleet

import (
	"errors"
	"slices"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// Holds returns the held clusters for the Release, given the error of Job.Run. It returns false if people should not be
// advised to force this nightly on them: it is superseded, or has failed in a way that may be its own fault.
func (o Outcome) Holds(imagestream string, failure error) (holds konflux.Holds, worthTelling bool) {
	blameless := []error{nil, network.ErrUnavailable, rollout.ErrHeld, rollout.ErrTenantsUnchecked, rollout.ErrUnverified}
	if !slices.ContainsFunc(blameless, func(known error) bool { return errors.Is(failure, known) }) {
		return nil, false
	}
	for _, result := range o.Results {
		hold := result.Hold
		if hold != nil {
			holds.Add(result.Cluster, hold.Override, hold.Why, imagestream+":"+o.Image.Nightly)
		}
		// A list of clusters that all have a newer nightly is superseded too, although that is no error.
		worthTelling = worthTelling || hold == nil || !hold.Newer
	}
	return holds, worthTelling && (failure == nil || holds != nil)
}
