package doctor

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
)

const waitForAFix = "fix or revert the change, and the next Accepted nightly is rolled out"

// rolloutRemedy says what to do about a promotion that failed. newest is the newest Release of its plan.
func (d *diagnosis) rolloutRemedy(failed, newest *konflux.Release) string {
	failure := failed.FailedTask()
	why := cmp.Or(failure.Reason, reasonOfOldRecord(failure.Cause))
	rerun := "this goes on where it stopped: " +
		d.nightshift(fmt.Sprintf("release %s/%s --plan %s", failed.Namespace, failed.Spec.Snapshot, failed.Spec.ReleasePlan))
	acknowledge := "check the affected HostedClusters; no rollout goes on until you then run this on the hub: " +
		"nightshift rollout acknowledge --cluster " + words.ForShell(cmp.Or(why.Subject, "NAME"))
	switch {
	case why.Code == reason.HarmUndone:
		return acknowledge + "; then wait for a nightly with a fix"
	case why.Code == reason.Harm:
		return acknowledge + "; then, only if that nightly is safe for the other clusters, " + rerun
	case !newest.Finished():
		return fmt.Sprintf("look the error up in docs/runbooks.md; Release %s is running, and takes over", newest.Name)
	case why.Code == reason.BackedOut:
		return "the image was backed out, so a rerun would be refused: " + waitForAFix
	case why.Code == reason.BadImage && why.Subject == "": // With a subject, it is a publishing task's.
		return "the image is at fault, and some clusters still have it: see nightshift rollout status on the hub, " +
			"and undo it there; then " + waitForAFix
	case why.Code == reason.NoLongerAccepted:
		return "the nightly was withdrawn, so a rerun would be refused: take it off the clusters that have it with " +
			"nightshift rollout undo on the hub; the next Accepted nightly is rolled out"
	case why.Code == reason.Overwritten || why.Code == reason.Cleared:
		return "someone has changed the overrides meanwhile: see nightshift rollout status on the hub, and ask them; " +
			"then, only if that nightly is still wanted, " + rerun
	case why.Code == reason.Held:
		return "end the hold with the command in the error, or add a cluster that is not held to that wave; then " + rerun
	case why.Code == reason.NotHyperShift:
		return "name the operator's component in the setting nightshift.rollout-operator.component; " +
			"its next Accepted nightly is rolled out"
	case why.Code == reason.TenantsUnchecked:
		return "if the error names a rule, grant it, and " + rerun +
			"; otherwise see that the wave has a healthy tenant, and wait for the next nightly"
	}
	return "look the error up in docs/runbooks.md and correct it; then " + rerun
}

var oldAcknowledgeCommand = regexp.MustCompile(`nightshift rollout acknowledge --cluster ([a-z0-9-]+)`)

// reasonOfOldRecord reads an error that an earlier release stored without a reason. These phrases are that release's,
// and do not follow today's messages.
func reasonOfOldRecord(cause string) (why reason.Reason) {
	hurt := strings.Contains(cause, " hurt the tenants")
	backedOut := strings.Contains(cause, "so wait for a nightly with a fix") ||
		strings.Contains(cause, "set the param force to roll it out again")
	switch {
	case hurt && backedOut:
		why.Code = reason.HarmUndone
	case hurt:
		why.Code = reason.Harm
	case backedOut:
		why.Code = reason.BackedOut
	}
	// A long error loses its middle, which may be where the command was.
	if match := oldAcknowledgeCommand.FindStringSubmatch(cause); match != nil {
		why.Subject = match[1]
	}
	return why
}

// isStuck allows a running promotion extra time for the soaks of its waves, if the admission can be read. How often
// the settling time is spent depends on the fleet, so it also allows what the admission's timeouts do.
func (d *diagnosis) isStuck(ctx context.Context, plan *konflux.ReleasePlan, release *konflux.Release) bool {
	age := d.since(release.CreationTimestamp.Time)
	if age <= d.StaleAfter {
		return false
	}
	admission, err := plan.Admission(ctx, d.Konflux)
	if err != nil || admission.Rollout() == nil {
		return true
	}
	return age > max(d.StaleAfter+admission.Rollout().Soak, admission.Rollout().Timeout)
}
