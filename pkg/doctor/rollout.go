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
		return "the image was backed out, so a rerun would be refused: fix or revert the change, " +
			"and the next Accepted nightly is rolled out"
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

// isStuck allows a running promotion extra time for the soaks of its waves, if the admission can be read.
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
