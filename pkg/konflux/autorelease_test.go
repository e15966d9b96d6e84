package konflux_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestAutoRelease(t *testing.T) {
	const key = "release.appstudio.openshift.io/auto-release"
	for _, c := range []struct {
		label, annotation string
		on                bool
		expression        string
	}{
		{on: true},
		{label: "true", on: true},
		{label: "False", on: true},
		{label: "false"},
		{label: "false", annotation: " true\n", on: true},
		{label: "true", annotation: "false"},
		{label: "false", annotation: "shouldRelease()", on: true, expression: "shouldRelease()"},
	} {
		var plan konflux.ReleasePlan
		plan.Labels = map[string]string{key: c.label}
		plan.Annotations = map[string]string{key: c.annotation}
		if on, expression := plan.AutoRelease(); on != c.on || expression != c.expression {
			t.Errorf("got %t and %q for %+v", on, expression, c)
		}
	}
}

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		plan, snapshot string
		want           bool
	}{
		{"application: a", "application: a", true},
		{"application: a", "application: b", false},
		{"application: a", "componentGroup: a", false},
		{"componentGroup: a", "componentGroup: a", true},
		{"componentGroup: a", "componentGroup: b", false},
		{"componentGroup: a", "application: b", false},
		{"", "componentGroup: a", false},
	} {
		plan := object[konflux.ReleasePlan](`spec: {` + c.plan + `}`)
		if got := plan.Covers(object[konflux.Snapshot](`spec: {` + c.snapshot + `}`)); got != c.want {
			t.Errorf("got %t for %+v", got, c)
		}
	}
}

func TestBuildsAndSnapshotsHaveOneRuleForAPush(t *testing.T) {
	for _, c := range []struct {
		event, pullRequest, branch string
		want                       bool
	}{
		{want: true},
		{event: "push", want: true},
		{event: "incoming", want: true},
		{event: "retest-comment", want: true},
		{event: "retest-all-comment", want: true},
		{event: "test-comment", want: true},
		// A push may name the pull request that was merged.
		{event: "push", pullRequest: "5", want: true},
		{event: "Push", pullRequest: "5", want: true},
		{pullRequest: "5", want: true},
		{event: "push", branch: "fix/gh-readonly-queue/main", want: true},
		{event: "pull_request", pullRequest: "5"},
		{event: "retest-comment", pullRequest: "5"},
		{event: "push", branch: "gh-readonly-queue/main/pr-5"},
		{event: "push", branch: "refs/heads/gh-readonly-queue/main/pr-5"},
	} {
		metadata := func(prefix string) metav1.ObjectMeta {
			labels := map[string]string{}
			for key, value := range map[string]string{"event-type": c.event, "pull-request": c.pullRequest} {
				if value != "" {
					labels[prefix+key] = value
				}
			}
			return metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{prefix + "source-branch": c.branch}}
		}
		build := metadata("pipelinesascode.tekton.dev/")
		snapshot := konflux.Snapshot{ObjectMeta: metadata("pac.test.appstudio.openshift.io/")}
		if konflux.IsPushBuild(&build) != c.want || snapshot.IsPush() != c.want {
			t.Errorf("build %t and Snapshot %t for %+v", konflux.IsPushBuild(&build), snapshot.IsPush(), c)
		}
	}
}

func TestIneligible(t *testing.T) {
	const (
		untested    = "it has not finished testing"
		notPassed   = "it did not pass its required integration tests"
		integration = tested + `, {type: AppStudioIntegrationStatus, message: why, reason: `
		pullRequest = `pac.test.appstudio.openshift.io/event-type: pull_request,
			pac.test.appstudio.openshift.io/pull-request: "5"`
		autoRelease = "release.appstudio.openshift.io/auto-release"
	)
	for _, c := range []struct{ conditions, labels, want string }{
		{tested, "", ""},
		{`{type: HACBSStudioTestSucceeded, status: "True"}`, "", ""},
		{`{type: HACBSStudioTestSucceeded, status: "False"}, ` + tested, "", ""},
		{integration + `Finished}`, autoRelease + `: "true"`, ""},
		{"", pullRequest, untested},
		{`{type: AppStudioTestSucceeded, status: Unknown}`, "", untested},
		{`{type: AppStudioTestSucceeded, status: "False"}`, "", notPassed},
		{integration + `Invalid}`, "", "it is invalid: why"},
		{tested + `, {type: HACBSIntegrationStatus, reason: Invalid, message: why}`, "", "it is invalid: why"},
		{integration + `ErrorOccured}`, "", "integration-service met an error: why"},
		{tested, "test.appstudio.openshift.io/type: group", "it is a group Snapshot"},
		{tested, pullRequest, "it was made for a pull request"},
		{tested, autoRelease + `: "false"`, "its label " + autoRelease + " is false"},
	} {
		s := object[konflux.Snapshot](`metadata: {labels: {`+c.labels+`}}`, `status: {conditions: [`+c.conditions+`]}`)
		tasktest.Equal(t, s.Ineligible(), c.want)
		tasktest.Equal(t, s.Testing(), c.want == untested)
	}
}

func TestOnlyTheMessageSaysThatASnapshotWasAutoReleased(t *testing.T) {
	type answer struct {
		Released bool
		Refusal  string
	}
	for conditions, want := range map[string]answer{
		tested:       {},
		autoReleased: {Released: true},
		`{type: AutoReleased, status: "True", message: Released in newer}`: {Refusal: "Released in newer"},
	} {
		released, refusal := object[konflux.Snapshot](`status: {conditions: [` + conditions + `]}`).AutoReleased()
		tasktest.Equal(t, answer{released, refusal}, want)
	}
}

// builtAt is the metadata of a Snapshot of a push, whose build started at that time.
func builtAt(start string) string {
	return `metadata: {annotations: {test.appstudio.openshift.io/pipelinerunstarttime: "` + start + `"},
		labels: {test.appstudio.openshift.io/type: component, appstudio.openshift.io/component: widget-main}}`
}

func TestTheBuildThatStartedLastSupersedes(t *testing.T) {
	ours := object[konflux.Snapshot](builtAt("1790000005000"))
	for _, c := range []struct {
		starts []string
		want   string
	}{
		{[]string{"1790000004", "1790000004999", "1790000005", "1790000005000", ""}, ""},
		{[]string{"1790000005001"}, "1790000005001"},
		{[]string{"1790000006000", "1790000008", "1790000007000"}, "1790000008"},
	} {
		var all []konflux.Snapshot
		for _, start := range c.starts {
			other := object[konflux.Snapshot](builtAt(start))
			other.Name = start
			all = append(all, *other)
		}
		got := ""
		if newer := ours.SupersededBy(all); newer != nil {
			got = newer.Name
		}
		tasktest.Equal(t, got, c.want)
	}
}

func TestWhatDoesNotSupersede(t *testing.T) {
	type snapshot = konflux.Snapshot
	const prefix = "test.appstudio.openshift.io/"
	for name, change := range map[string]func(ours, later *snapshot){
		"ours has no start":   func(ours, _ *snapshot) { ours.Annotations = nil },
		"ours opts out":       func(ours, _ *snapshot) { ours.Annotations[prefix+"ignore-supersession"] = "true" },
		"another component":   func(_, later *snapshot) { later.Labels["appstudio.openshift.io/component"] = "other" },
		"another application": func(_, later *snapshot) { later.Spec.Application = "other" },
		"another group":       func(_, later *snapshot) { later.Spec.ComponentGroup = "other" },
		"an override":         func(_, later *snapshot) { later.Labels[prefix+"type"] = "override" },
		"a merge queue": func(_, later *snapshot) {
			later.Annotations["pac."+prefix+"source-branch"] = "gh-readonly-queue/main"
		},
	} {
		ours, later := object[snapshot](builtAt("1790000001")), object[snapshot](builtAt("1790000002"))
		change(ours, later)
		if ours.SupersededBy([]snapshot{*later}) != nil {
			t.Errorf("superseded despite: %s", name)
		}
	}
}
