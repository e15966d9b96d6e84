package doctor_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const acceptedPlan = "hypershift-accepted"

func TestTheRemedyForARollout(t *testing.T) {
	t.Parallel()
	const (
		rerun       = "nightshift release crt-redhat-acm-tenant/hypershift-operator-118 --plan " + acceptedPlan
		acknowledge = "nightshift rollout acknowledge --cluster mc-1"
	)
	ended := func(failureReason, record string) change {
		return promotion(acceptedPlan, "118", "01:00", fmt.Sprintf(`status: {
conditions: [{type: Released, status: "False", reason: Failed}],
managedPipelineAttempts: [{pipelineRun: managed/run, failureReason: %s, lastTask: rollout-operator}],
artifacts: {failedTasks: {rollout-operator: {pipelineRun: managed/run, %s}}}}`, failureReason, record))
	}
	because := func(code reason.Code, text string) change {
		return ended("Error", fmt.Sprintf("reason: %s, subject: mc-1, error: %q", code, text))
	}
	withoutReason := func(text string) change { return ended("Error", fmt.Sprintf("error: %q", text)) }
	const (
		oldHarm   = "the image hurt the tenants of mc-1; then run " + acknowledge
		oldUndone = "; it was undone, so wait for a nightly with a fix"
	)
	for name, c := range map[string]struct {
		release    change
		has, lacks string
	}{
		"timed out":          {ended("PipelineRunTimeout", "error: terminated"), rerun, "acknowledge"},
		"killed":             {ended("OOMKill", ""), rerun, "acknowledge"},
		"harm":               {because(reason.Harm, "any text"), acknowledge + "; then, only if", "runbooks"},
		"harm, undone":       {because(reason.HarmUndone, "any text"), acknowledge + "; then wait", rerun},
		"backed out":         {because(reason.BackedOut, "any text"), "would be refused", rerun},
		"the reason decides": {because(reason.BackedOut, oldHarm), "would be refused", "acknowledge"},
		"a later reason":     {because("other", oldHarm), rerun, "acknowledge"},
		"bad image":          {ended("Error", "reason: bad-image, error: x"), "undo it there", rerun},
		"a bad mapped image": {because(reason.BadImage, "any text"), rerun, "undo"},
		"withdrawn":          {because(reason.NoLongerAccepted, "any text"), "rollout undo", rerun},
		"overwritten":        {because(reason.Overwritten, "any text"), "ask them; then, only if", "runbooks"},
		"cleared":            {because(reason.Cleared, "any text"), "ask them; then, only if", "runbooks"},
		"held":               {because(reason.Held, "any text"), "end the hold", "runbooks"},
		"another program":    {because(reason.NotHyperShift, "any text"), "rollout-operator.component", rerun},
		"tenants unchecked":  {because(reason.TenantsUnchecked, "any text"), "a healthy tenant", "runbooks"},
		"old harm":           {withoutReason(oldHarm), acknowledge + "; then, only if", "runbooks"},
		"old harm, undone":   {withoutReason(oldHarm + oldUndone), acknowledge + "; then wait", rerun},
		"old and shortened":  {withoutReason(oldHarm[:30]), "acknowledge --cluster NAME", "runbooks"},
		"old, backed out":    {withoutReason("it failed" + oldUndone), "would be refused", rerun},
		"taken over": {
			all(ended("OOMKill", ""), promotion(acceptedPlan, "126", "02:00", "status: {}")), "promotes-126 is running", rerun,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, promotionPlan(acceptedPlan), marked("118"), c.release)
			remedy := linkOf(tasktest.Must(f.doctor.Examine(t.Context())), "promotion").Remedy
			tasktest.Contains(t, remedy, c.has)
			tasktest.Lacks(t, remedy, c.lacks)
		})
	}
}

func TestAnAdmissionWithWaves(t *testing.T) {
	t.Parallel()
	soaking := func(soak string) change {
		return all(promotionPlan("own"), func(f *fixture) {
			f.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: ReleasePlanAdmission,
metadata: {namespace: managed, name: rollout}, spec: {origin: crt-redhat-acm-tenant,
applications: [hypershift-operator], data: {nightshift: {rollout-operator: {waves: [{name: a, clusters: [a], soak: 30m},
{name: b, selector: env=stage, soak: ` + soak + `}, {name: c, selector: env}]}}}}}`)
		})
	}
	// It has run for 17 hours.
	running := all(marked("118"), promotion("own", "118", "01:00", "status: {}"), staleAfter(16*time.Hour))
	allowed := func(timeout string) change {
		return func(f *fixture) {
			f.Konflux.Patch("ReleasePlanAdmission", `spec: {pipeline: {timeouts: {pipeline: `+timeout+`}}}`)
		}
	}
	cases{
		"waiting: is running # within its timeouts":        {soaking("29m"), running, allowed("17h1m")},
		"broken: has not finished # past its timeouts":     {soaking("29m"), running, allowed("16h59m")},
		"broken: has not been promoted by ReleasePlan own": {soaking("1h")},
		"waiting: is running":                              {soaking("31m"), running},
		"broken: has not finished":                         {soaking("29m"), running},
	}.check(t, "promotion")
}
