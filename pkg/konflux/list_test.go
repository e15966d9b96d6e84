package konflux_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var nightlyPlan = object[konflux.ReleasePlan](`metadata: {namespace: team, name: nightly}`, widgetPlan)

// neverSendForeignObjects fails the test if the server sends an object whose name begins with "foreign".
func (k *tenant) neverSendForeignObjects(t *testing.T) {
	k.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		tasktest.Lacks(t, answer.Body.String(), `"name":"foreign`)
		next.ServeHTTP(w, r)
	})
}

func TestReleasesAreSelectedPagedAndNewestFirst(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.Konflux.Delete("Release")
	for name, day := range map[string]string{"a": "01", "b": "03", "c": "02", "d": "03"} {
		k.put("Release", "team/"+name, ofWidget, `metadata: {creationTimestamp: "2026-01-`+day+`T00:00:00Z"}`)
	}
	k.put("Release", "team/foreign-plan", `spec: {snapshot: widget-1, releasePlan: other}`)
	k.put("Release", "other/foreign-namespace", ofWidget)
	k.neverSendForeignObjects(t)
	tasktest.Equal(t, names(tasktest.Must(nightlyPlan.Releases(t.Context(), k.client))), "b d c a")
}

func TestReleasesWithoutTheWebhooksLabelAreFound(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	k := &tenant{s, s.Konflux.Client(sandbox.AdminToken, tasktest.Quick)}
	const made = `creationTimestamp: "2026-01-01T00:00:00Z"`
	k.put("Release", "team/a-saved", ofWidget, `metadata: {`+made+`}`)
	k.put("Release", "team/labelled", ofWidget,
		`metadata: {`+made+`, labels: {release.appstudio.openshift.io/releasePlan: nightly}}`)
	k.put("Release", "team/of-another-plan", `spec: {releasePlan: other}`)
	tasktest.Equal(t, names(tasktest.Must(nightlyPlan.Releases(t.Context(), k.client))), "a-saved labelled")
}

func TestANameThatNoLabelCanHoldIsNotSelectedBy(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	plan := *nightlyPlan
	plan.Name = strings.Repeat("a", 64)
	k.put("Release", "team/long", `spec: {releasePlan: `+plan.Name+`}`)
	tasktest.Equal(t, names(tasktest.Must(plan.Releases(t.Context(), k.client))), "long")
}

func TestPushSnapshots(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	put := func(name, spec, labels string) {
		k.put("Snapshot", "team/"+name, `spec: {`+spec+`}`, `metadata: {labels: {`+labels+`}}`)
	}
	const application = "appstudio.openshift.io/application: "
	put("labelled-1", "application: widget", application+"widget")
	put("labelled-2", "application: widget", application+"widget")
	put("not-a-push", "application: widget", "test.appstudio.openshift.io/type: group")
	put("of-a-group", "componentGroup: group", application+"left-over")
	put("unlabelled-gadget", "application: gadget", "")
	put("foreign", "application: gadget", application+"gadget")

	groupPlan := object[konflux.ReleasePlan](`metadata: {namespace: team}`, `spec: {componentGroup: group}`)
	tasktest.Equal(t, names(tasktest.Must(groupPlan.PushSnapshots(t.Context(), k.client))), "of-a-group")
	k.neverSendForeignObjects(t)
	found := tasktest.Must(nightlyPlan.PushSnapshots(t.Context(), k.client))
	tasktest.Equal(t, names(found), "labelled-1 labelled-2 widget-1")
}

func TestCandidatesAreOnlyTheAdmissionsOfThePlan(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.put("ReleasePlanAdmission", "releng/another", `spec: {origin: other, applications: [widget]}`)
	tasktest.Equal(t, names(tasktest.Must(nightlyPlan.Candidates(t.Context(), k.client))), "nightly")
}

func TestHalfAListIsAnError(t *testing.T) {
	each(t, map[string]string{"labelled": "=", "unlabelled": "!"}, func(t *testing.T, operator string) {
		k := newTenant(t)
		k.forbid(func(r *http.Request) bool { return strings.Contains(r.FormValue("labelSelector"), operator) })
		_, err := nightlyPlan.Releases(t.Context(), k.client)
		expect.Reason(t, err, reason.Forbidden, "Releases in team")
		_, err = nightlyPlan.PushSnapshots(t.Context(), k.client)
		expect.Reason(t, err, reason.Forbidden, "Snapshots in team")
	})
}
