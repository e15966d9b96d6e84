package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/rehearsal"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

// stage fills the sandbox, and sets the release to rehearse.
func (r *rehearse) stage(cmd *cobra.Command, run *rehearsal.Rehearsal) (err error) {
	if r.isSample() {
		run.References, err = rehearsal.StageSample(r.sandbox, run.Pipeline)
		return err
	}
	source, err := r.cluster()
	if err != nil {
		return err
	}
	release, err := r.chooseRelease()
	if err != nil {
		return err
	}
	run.References, err = konflux.FindReferences(cmd.Context(), source, release)
	if err == nil {
		run.Assumed, err = rehearsal.Stage(cmd.Context(), r.sandbox, source, run.References)
	}
	if err != nil && len(r.files) > 0 {
		return fmt.Errorf("among the saved objects: %w", err)
	}
	if err != nil {
		return err
	}
	return r.followAdmission(cmd, source, run)
}

// followAdmission takes the verified Pipeline if Konflux would, and then stages what that needs.
func (r *rehearse) followAdmission(cmd *cobra.Command, source *kube.Client, run *rehearsal.Rehearsal) error {
	ref, err := kube.ParseRef(run.References.Admission)
	if err != nil {
		return err
	}
	admission, err := konflux.Admissions.Get(cmd.Context(), source, ref)
	if err != nil {
		return err
	}
	named := admission.Spec.Pipeline.PipelineRef
	if r.pipeline == "" && strings.Contains(named.Param("pathInRepo")+" "+named.Param("name"), catalog.Verified) {
		if run.Pipeline, err = readPipeline(cmd, catalog.Verified); err != nil {
			return err
		}
	}
	if r.printRun || !rehearsal.Verifies(run.Pipeline) {
		return nil
	}
	return rehearsal.StagePolicy(cmd.Context(), r.sandbox, source, admission)
}

// chooseRelease makes an automated Release up if the files hold none, but just one plan and one Snapshot.
func (r *rehearse) chooseRelease() (kube.Ref, error) {
	if r.release != "" {
		return r.ref(r.release)
	}
	cluster := r.sandbox.Konflux
	releases := cluster.List("Release")
	plans := cluster.List("ReleasePlan")
	snapshots := cluster.List("Snapshot")
	switch {
	case len(releases) == 1:
		return kube.RefOf(releases[0]), nil
	case len(releases) > 1:
		return kube.Ref{}, usagef("the files hold %d Releases: choose one, as in --release %s",
			len(releases), kube.RefOf(releases[len(releases)-1]))
	case len(plans) != 1 || len(snapshots) != 1:
		return kube.Ref{}, fmt.Errorf("the files hold no Release, and one cannot be made up "+
			"from %d ReleasePlans and %d Snapshots: it takes one of each", len(plans), len(snapshots))
	}
	ref := kube.Ref{Namespace: plans[0].GetNamespace(), Name: "rehearsal"}
	cluster.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release,
  metadata: {namespace: %q, name: %q}, spec: {releasePlan: %q, snapshot: %q}, status: {automated: true}}`,
		ref.Namespace, ref.Name, plans[0].GetName(), snapshots[0].GetName()))
	return ref, nil
}
