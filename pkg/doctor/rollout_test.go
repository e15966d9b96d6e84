package doctor_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const acceptedPlan = "hypershift-accepted"

// rolloutErrors returns the real errors of a rollout of a bad image, and of a good one after it.
func rolloutErrors(t *testing.T, effect acm.Effect) (errors []string) {
	bad := rollout.Image{Repository: "example.com/operator", Digest: "sha256:" + strings.Repeat("b", 64)}
	good := rollout.Image{Repository: "example.com/operator", Digest: "sha256:" + strings.Repeat("c", 64)}
	clusters := &acm.Fleet{Hub: sandbox.NewCluster(), Default: "example.com/mce:1"}
	clusters.Add("mc-1", "")
	clusters.SetEffect(bad.String(), effect)
	hosting := tasktest.Must(kube.New(&rest.Config{Host: "https://proxy.invalid/mc-1", BearerToken: sandbox.AdminToken},
		tasktest.Quick.WithTransport(sandbox.InProcess(clusters))))
	waves := fleet.Rollout{
		Override: rollout.Override{
			Hub: clusters.Hub.Client(sandbox.AdminToken, tasktest.Quick), Hosting: map[string]*kube.Client{"mc-1": hosting},
		},
		Layout: fleet.Layout{
			Waves: []fleet.Wave{{Name: "canary", Clusters: []string{"mc-1"}, Parallel: 1}}, OnFailure: fleet.Undo,
		},
	}
	for _, image := range []rollout.Image{bad, good} {
		_, err := waves.Run(t.Context(), image)
		errors = append(errors, fmt.Sprint(err))
	}
	return errors
}

func TestTheRemedyForARollout(t *testing.T) {
	t.Parallel()
	const (
		rerun       = "nightshift release crt-redhat-acm-tenant/hypershift-operator-118 --plan " + acceptedPlan
		acknowledge = "nightshift rollout acknowledge --cluster mc-1"
	)
	ended := func(reason, recorded string) change {
		return promotion(acceptedPlan, "118", "01:00", fmt.Sprintf(`status: {
conditions: [{type: Released, status: "False", reason: Failed}],
managedPipelineAttempts: [{pipelineRun: managed/run, failureReason: %s, lastTask: rollout-operator}],
artifacts: {failedTasks: {rollout-operator: {pipelineRun: managed/run, error: %q}}}}`, reason, recorded))
	}
	replaced, sickened := rolloutErrors(t, acm.ReplacesNodes), rolloutErrors(t, acm.SickensTenants)
	for name, c := range map[string]struct {
		release    change
		has, lacks string
	}{
		"timed out":           {ended("PipelineRunTimeout", "terminated"), rerun, "acknowledge"},
		"killed":              {ended("OOMKill", ""), rerun, "acknowledge"},
		"nodes replaced":      {ended("Error", replaced[0]), acknowledge + "; then, only if", "runbooks"},
		"the nightly after":   {ended("Error", replaced[1]), acknowledge + "; then, only if", "runbooks"},
		"tenants sick":        {ended("Error", sickened[0]), acknowledge + "; then wait", rerun},
		"a shortened error":   {ended("Error", sickened[0][:150]), "acknowledge --cluster NAME", "runbooks"},
		"undone with no harm": {ended("Error", rolloutErrors(t, acm.FailsInstall)[0]), "would be refused", rerun},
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
	cases{
		"broken: has not been promoted by ReleasePlan own": {soaking("1h")},
		"waiting: is running":                              {soaking("31m"), running},
		"broken: has not finished":                         {soaking("29m"), running},
	}.check(t, "promotion")
}
