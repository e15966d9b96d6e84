package konflux_test

import (
	"cmp"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestMatch(t *testing.T) {
	admission := func(namespace, name, spec string) konflux.Admission {
		return *object[konflux.Admission](`metadata: {namespace: `+namespace+`, name: `+name+`}`, `spec: {`+spec+`}`)
	}
	admissions := []konflux.Admission{
		admission("releng", "for-widget", `origin: team, applications: [twice, widget]`),
		admission("releng", "for-group", `origin: team, componentGroups: [twice, group]`),
		admission("releng", "other-origin", `origin: other, applications: [widget]`),
		admission("other", "other-namespace", `origin: team, applications: [widget]`),
	}
	const where = " in namespace (releng) with the origin (team) for "
	for _, c := range []struct{ spec, label, want, refusal string }{
		{spec: `target: releng, application: widget`, want: "for-widget"},
		{spec: `target: releng, componentGroup: group`, want: "for-group"},
		{spec: `target: releng, application: unlisted`, label: "for-group", want: "for-group"},
		{spec: `target: releng, application: twice`, label: "for-widget", want: "for-widget"},
		{spec: `target: releng, application: unlisted`, refusal: "no ReleasePlanAdmission found" + where + "'unlisted'"},
		{
			spec:    `target: releng, application: twice`,
			refusal: "multiple ReleasePlanAdmissions found" + where + "'twice': for-widget, for-group",
		},
		{
			spec: `target: releng, application: widget`, label: "other-origin",
			refusal: "no ReleasePlanAdmission found" + where + "'widget': the plan's label asks for other-origin",
		},
		{
			spec:    `application: widget`,
			refusal: "ReleasePlan p has no target, so it has no admission and publishes no nightly",
		},
	} {
		plan := object[konflux.ReleasePlan](`metadata: {namespace: team, name: p}`, `spec: {`+c.spec+`}`)
		plan.Labels = map[string]string{"release.appstudio.openshift.io/releasePlanAdmission": c.label}
		var name, refusal string
		if match, err := plan.Match(admissions); err != nil {
			refusal = err.Error()
		} else {
			name = match.Name
		}
		tasktest.Equal(t, []string{name, refusal}, []string{c.want, c.refusal})
	}
}

func TestFindReferences(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.put("ReleasePlanAdmission", "releng/another", `spec: {origin: other, applications: [widget]}`)
	tasktest.Equal(t, tasktest.Must(konflux.FindReferences(t.Context(), k.client, firstRelease)), references)

	for _, missing := range []struct{ kind, want string }{
		{"ReleasePlanAdmission", "no ReleasePlanAdmission found"},
		{"ReleasePlan", "reading ReleasePlan team/nightly"},
		{"Release", "reading Release team/first"},
	} {
		k.Konflux.Delete(missing.kind)
		_, err := konflux.FindReferences(t.Context(), k.client, firstRelease)
		tasktest.ErrorContains(t, err, missing.want)
	}
}

func TestUnreadableAdmissionsAreNotMissingOnes(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.allowOnly("get", "*")
	_, err := konflux.FindReferences(t.Context(), k.client, firstRelease)
	expect.Reason(t, err, reason.Forbidden, "ReleasePlanAdmissions in releng")
}

// An empty namespace would stand for every namespace.
func TestAPlanWithoutATargetListsNoAdmissions(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.forbid(func(*http.Request) bool { return true })
	_, err := object[konflux.ReleasePlan](`spec: {application: widget}`).Admission(t.Context(), k.client)
	tasktest.ErrorContains(t, err, "has no target")
}

func TestDestinations(t *testing.T) {
	admission := object[konflux.Admission](`spec: {data: {mapping: {components: [
		{name: a, destination-imagestream: ci/old}, {name: a, destination-imagestream: ci/a}, {name: a}, {name: b}]}}}`)
	tasktest.Equal(t, admission.Destinations(), map[string]string{"a": "ci/a", "b": ""})
}

func TestChooseNightlyPlan(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	for name, destination := range map[string]string{"gadget": "ci/gadget", "promotion": `""`} {
		k.put("ReleasePlan", "team/"+name, `spec: {target: releng, application: `+name+`}`)
		k.put("ReleasePlanAdmission", "releng/"+name, `spec: {origin: team, applications: [`+name+`],
			data: {mapping: {components: [{name: a, destination-imagestream: `+destination+`}]}}}`)
	}
	k.put("ReleasePlan", "team/unadmitted", `spec: {target: releng, application: unlisted}`)
	k.put("ReleasePlan", "team/unreadable", `spec: {target: closed, application: widget}`)
	k.put("ReleasePlan", "team/without-target", `spec: {application: widget}`)
	k.forbid(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/closed/") })
	plans := tasktest.Must(konflux.ReleasePlans.List(t.Context(), k.client, "team", ""))

	for destination, want := range map[string]string{"": "gadget nightly", "ci/widget": "nightly", "ci/other": ""} {
		choice := konflux.ChooseNightlyPlan(t.Context(), k.client, plans, destination)
		tasktest.Equal(t, names(choice.Mapped), want)
		tasktest.Equal(t, names(choice.Likeliest), cmp.Or(want, "unadmitted unreadable"))
	}
}

func TestChooseNightlyPlanAsksEachTargetOnce(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	var requests atomic.Int32
	k.forbid(func(*http.Request) bool {
		requests.Add(1)
		return true
	})
	konflux.ChooseNightlyPlan(t.Context(), k.client, []konflux.ReleasePlan{*nightlyPlan, *nightlyPlan}, "")
	tasktest.Equal(t, requests.Load(), 1)
}
