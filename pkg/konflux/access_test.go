package konflux_test

import (
	"net/http"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestAccessCheckNeedsOnlyTheNamedObjects(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	rule := sandbox.Rule("get", "appstudio.redhat.com", "*")
	rule.ResourceNames = []string{"first", "nightly", "release-service-config", "widget-1"}
	k.Konflux.Grant("reader", rule)
	log, text := tasktest.Log()
	check := konflux.AccessCheck{References: references, Log: log}
	tasktest.NoError(t, check.Run(t.Context(), k.Konflux.Client("reader", tasktest.Quick)))
	tasktest.Contains(t, text.String(),
		"CAN_I_READ_SNAPSHOTS? yes", "CAN_I_CREATE_INTERNALREQUESTS? skipped", "Access to Release resources verified")
}

func TestAccessCheckListsEveryDenial(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.allowOnly("get", "pods")
	log, text := tasktest.Log()
	err := konflux.AccessCheck{References: references, InternalServices: true, Log: log}.Run(t.Context(), k.client)
	expect.Reason(t, err, reason.Forbidden,
		"Cannot read or create required Release resources! Denied permission checks: CAN_I_CREATE_INTERNALREQUESTS, "+
			"CAN_I_READ_RELEASEPLANADMISSIONS, CAN_I_READ_RELEASEPLANS, CAN_I_READ_RELEASES, "+
			"CAN_I_READ_RELEASESERVICECONFIG, CAN_I_READ_SNAPSHOTS.",
		`["internalrequests"], verbs: ["create"]} in namespace releng`,
		`["releaseplanadmissions"], verbs: ["get"]} in namespace releng`,
		`["releaseplans"], verbs: ["get"]} in namespace team`,
		`["releases"], verbs: ["get"]} in namespace team`,
		`["releaseserviceconfigs"], verbs: ["get"]} in namespace release-service`,
		`["snapshots"], verbs: ["get"]} in namespace team`)
	tasktest.Contains(t, text.String(), "CAN_I_READ_RELEASES? no")
	tasktest.Lacks(t, text.String(), "verified")
}

func TestAccessCheckFailsOnOneDenial(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.allowOnly("get", "releases,releaseplans,releaseplanadmissions,releaseserviceconfigs")
	err := konflux.AccessCheck{References: references}.Run(t.Context(), k.client)
	expect.Reason(t, err, reason.Forbidden)
	expect.Reason(t, err, reason.Forbidden, ": CAN_I_READ_SNAPSHOTS.")
}

func TestAccessCheckRefusesBadReferences(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	for want, spoil := range map[string]func(*konflux.References){
		"Expected 'namespace/name', got 'first' for the param release": func(r *konflux.References) {
			r.Release = "first"
		},
		"got '' for the param releaseServiceConfig": func(r *konflux.References) { r.Config = "" },
		"ReleasePlan namespace 'other' does not match Release namespace 'team'": func(r *konflux.References) {
			r.ReleasePlan = "other/nightly"
		},
		"Snapshot namespace 'other' does not match Release namespace 'team'": func(r *konflux.References) {
			r.Snapshot = "other/widget-1"
		},
	} {
		check := konflux.AccessCheck{References: references}
		spoil(&check.References)
		expect.Reason(t, check.Run(t.Context(), k.client), reason.BadReferences, want)
	}
}

func TestAccessCheckDoesNotPassWithoutAnAnswer(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.forbid(func(*http.Request) bool { return true })
	check := konflux.AccessCheck{References: references}
	expect.Reason(t, check.Run(t.Context(), k.client), reason.Forbidden,
		"asking "+k.client.Server()+" for CAN_I_READ_RELEASES")
	tasktest.ErrorContains(t, check.Run(t.Context(), nil), "needs a cluster")
}
