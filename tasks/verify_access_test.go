package tasks_test

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestVerifyAccess(t *testing.T) {
	s, sample := tasktest.Sample(t)
	run := func(args ...string) tasktest.Outcome {
		env := []string{"KUBECONFIG=" + s.WriteFile("kubeconfig", s.Konflux.Kubeconfig("pipeline"))}
		return runTask(t, "verify-access", env, append(tasktest.ReferenceArgs(sample.References), args...)...)
	}
	const group = "appstudio.redhat.com"

	s.Konflux.Grant("pipeline", sandbox.Rule("get", group, "releases,releaseplans,releaseplanadmissions"))
	run().Refused(t, "forbidden", "Cannot read or create required Release resources!",
		"Denied permission checks: CAN_I_READ_RELEASESERVICECONFIG, CAN_I_READ_SNAPSHOTS",
		`{apiGroups: ["appstudio.redhat.com"], resources: ["releaseserviceconfigs"], verbs: ["get"]} `+
			"in namespace release-service")

	s.Konflux.Grant("pipeline", sandbox.Rule("get", group, "*"))
	run().Succeeded(t, "CAN_I_READ_SNAPSHOTS? yes", "CAN_I_CREATE_INTERNALREQUESTS? skipped",
		"Access to Release resources verified")
	run("--requireInternalServices=True").Refused(t, "forbidden", "CAN_I_CREATE_INTERNALREQUESTS")
	run("--release=nightly").Refused(t, "bad-references", "'nightly'")
	run("--snapshot=other/snap").Refused(t, "bad-references", "Snapshot", "'other'")

	s.Close()
	run().Failed(t, 3, "connection refused")
}
