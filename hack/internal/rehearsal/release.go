package rehearsal

import (
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

// MakeUpRelease adds an automated Release to a sandbox that has none, but has just one plan and one Snapshot.
func MakeUpRelease(s *sandbox.Sandbox) (kube.Ref, error) {
	plans, snapshots := s.Konflux.List("ReleasePlan"), s.Konflux.List("Snapshot")
	if len(plans) != 1 || len(snapshots) != 1 {
		return kube.Ref{}, fmt.Errorf("the files hold no Release, and one cannot be made up "+
			"from %d ReleasePlans and %d Snapshots: it takes one of each", len(plans), len(snapshots))
	}
	ref := kube.Ref{Namespace: plans[0].GetNamespace(), Name: "rehearsal"}
	s.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release,
  metadata: {namespace: %q, name: %q}, spec: {releasePlan: %q, snapshot: %q}, status: {automated: true}}`,
		ref.Namespace, ref.Name, plans[0].GetName(), snapshots[0].GetName()))
	return ref, nil
}

// RefersTo reports whether an admission has Konflux run the Pipeline of this name, by git or from a bundle.
func RefersTo(admission *konflux.Admission, pipeline string) bool {
	ref := admission.Spec.Pipeline.PipelineRef
	return strings.Contains(ref.Param("pathInRepo"), pipeline) || strings.Contains(ref.Param("name"), pipeline)
}
