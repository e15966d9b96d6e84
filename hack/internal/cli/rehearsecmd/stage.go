package rehearsecmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/rehearsal"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

// stage fills the sandbox, and sets the release to rehearse.
func (r *rehearse) stage(cmd *cobra.Command, env command.Env, run *rehearsal.Rehearsal) (err error) {
	if r.isSample() {
		run.References, err = rehearsal.StageSample(env.Sandbox, run.Pipeline)
		return err
	}
	source, err := env.Cluster()
	if err != nil {
		return err
	}
	release, err := r.chooseRelease(env, source)
	if err != nil {
		return err
	}
	run.References, err = konflux.FindReferences(cmd.Context(), source, release)
	if err == nil {
		run.Assumed, err = rehearsal.Stage(cmd.Context(), env.Sandbox, source, run.References)
	}
	if err != nil && env.Saved {
		return fmt.Errorf("among the saved objects: %w", err)
	}
	if err != nil {
		return err
	}
	return r.followAdmission(cmd, env, source, run)
}

// followAdmission takes the verified Pipeline if Konflux would, and then stages what that needs.
func (r *rehearse) followAdmission(
	cmd *cobra.Command, env command.Env, source *kube.Client, run *rehearsal.Rehearsal,
) error {
	ref, err := kube.ParseRef(run.References.Admission)
	if err != nil {
		return err
	}
	admission, err := konflux.Admissions.Get(cmd.Context(), source, ref)
	if err != nil {
		return err
	}
	if r.pipeline == "" && rehearsal.RefersTo(admission, catalog.Verified) {
		if run.Pipeline, err = readPipeline(cmd.Context(), catalog.Verified, nil); err != nil {
			return err
		}
	}
	if r.printRun || !rehearsal.Verifies(run.Pipeline) {
		return nil
	}
	return rehearsal.StagePolicy(cmd.Context(), env.Sandbox, source, admission)
}

func (r *rehearse) chooseRelease(env command.Env, source *kube.Client) (kube.Ref, error) {
	if r.release != "" {
		return env.Ref(source, r.release)
	}
	releases := env.Sandbox.Konflux.List("Release")
	switch len(releases) {
	case 0:
		return rehearsal.MakeUpRelease(env.Sandbox)
	case 1:
		return kube.RefOf(releases[0]), nil
	}
	return kube.Ref{}, command.Usagef("the files hold %d Releases: choose one, as in --release %s",
		len(releases), kube.RefOf(releases[len(releases)-1]))
}
