package doctor

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/nightshift/nightshift/pkg/konflux"
)

// These are from the errors of rollout-operator, which are all that Konflux shows of the hub.
const (
	hurtTenants  = " hurt the tenants"
	wasUndone    = "so wait for a nightly with a fix"
	wasBackedOut = "set the param force to roll it out again"
)

var acknowledgeCommand = regexp.MustCompile(`nightshift rollout acknowledge --cluster [a-z0-9-]+`)

// rolloutRemedy says what to do about a promotion that failed. newest is the newest Release of its plan.
func (d *diagnosis) rolloutRemedy(failed *konflux.Release, cause string, newest *konflux.Release) string {
	rerun := "this goes on where it stopped: " +
		d.nightshift(fmt.Sprintf("release %s/%s --plan %s", failed.Namespace, failed.Spec.Snapshot, failed.Spec.ReleasePlan))
	// A long error loses its middle, which may be where the command was.
	acknowledge := "see to the tenants; no rollout goes on until you then run this on the hub: " + cmp.Or(
		acknowledgeCommand.FindString(cause), "nightshift rollout acknowledge --cluster NAME")
	hurt := strings.Contains(cause, hurtTenants)
	backedOut := strings.Contains(cause, wasUndone) || strings.Contains(cause, wasBackedOut)
	switch {
	case hurt && backedOut:
		return acknowledge + "; then wait for a nightly with a fix"
	case hurt:
		return acknowledge + "; then, only if that nightly is safe for the other clusters, " + rerun
	case !newest.Finished():
		return fmt.Sprintf("look the error up in docs/runbooks.md; Release %s is running, and takes over", newest.Name)
	case backedOut:
		return "the image was backed out, so a rerun would be refused: fix or revert the change, " +
			"and the next Accepted nightly is rolled out"
	}
	return "look the error up in docs/runbooks.md and correct it; then " + rerun
}

// isStuck allows a promotion that is running the soaks of its waves, as far as the admission can be read.
func (d *diagnosis) isStuck(ctx context.Context, plan *konflux.ReleasePlan, release *konflux.Release) bool {
	overdue := d.since(release.CreationTimestamp.Time) - d.StaleAfter
	if overdue <= 0 {
		return false
	}
	if admission, err := plan.Admission(ctx, d.Konflux); err == nil && admission.Rollout() != nil {
		overdue -= admission.Rollout().Soak
	}
	return overdue > 0
}
