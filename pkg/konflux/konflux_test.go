package konflux_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()
	_, _ = s.AddSample()
	ctx, cluster := context.Background(), s.Konflux.Client(sandbox.AdminToken, network.Policy{})

	refs, _ := konflux.FindReferences(ctx, cluster, kube.Ref{Namespace: "crt-redhat-acm-tenant", Name: "nightly-x7k2p"})
	found, _ := konflux.Collect(ctx, cluster, refs)
	fmt.Println(found.Admission.Name, found.Snapshot.Spec.Components[0].Name)
	// Output: hypershift-nightly hypershift-operator-main
}

func TestOnlyTheAdmissionChooses(t *testing.T) {
	for _, c := range []struct{ kind, patch, want string }{
		{"Release", `spec: {data: {nightshift: {tag-image: {strict: false}}}}`, "nightshift in resource Release"},
		{"Release", `spec: {data: {NightShift: {}}}`, "NightShift in resource Release"},
		{"Release", `spec: {data: {Mapping: {COMPONENTS: [{name: a, containerimage: x}]}}}`, "Mapping.COMPONENTS[].containerimage in resource Release"},
		{"Release", `spec: {data: {mapping: {components: [{name: a, release-version: null}]}}}`, "mapping.components[].release-version in resource Release"},
		{"Release", `status: {collectors: {tenant: {jira: {mapping: {components: [{source: {}}]}}}}}`, "mapping.components[].source in resource Release (status.collectors.tenant.jira)"},
		{"ReleasePlan", `spec: {data: {mapping: {components: [{destination-imagestream: a/b}]}}}`, "mapping.components[].destination-imagestream in resource ReleasePlan"},
	} {
		s, sample := tasktest.RealisticSample(t)
		s.Konflux.Patch(c.kind, c.patch)
		_, err := konflux.Collect(t.Context(), s.Konflux.Client(sandbox.AdminToken, tasktest.Quick), sample.References)
		tasktest.ErrorContains(t, err, "Found disallowed key: "+c.want)
	}
}

func TestFindReferencesExplainsAMismatch(t *testing.T) {
	s, sample := tasktest.RealisticSample(t)
	find := func() error {
		_, err := konflux.FindReferences(t.Context(), s.Konflux.Client(sandbox.AdminToken, tasktest.Quick), tasktest.Must(kube.ParseRef(sample.References.Release)))
		return err
	}
	s.Konflux.Patch("ReleasePlanAdmission", `metadata: {name: second}`)
	tasktest.ErrorContains(t, find(), "multiple ReleasePlanAdmissions", "hypershift-nightly, second")
	s.Konflux.Patch("ReleasePlan", `metadata: {labels: {release.appstudio.openshift.io/releasePlanAdmission: second}}`)
	tasktest.NoError(t, find())
	s.Konflux.Patch("ReleasePlanAdmission", `spec: {origin: elsewhere}`)
	tasktest.ErrorContains(t, find(), "no ReleasePlanAdmission found")
}
