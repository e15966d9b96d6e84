package readiness

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/internal/tektonrun"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/setup"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

const dryRunPart = "dry run"

// checkNewestRelease runs the rendered Pipeline if the live admission has the settings for it. Otherwise it runs the
// plain one, which needs none, and rehearses the rendered one.
func (p *proof) checkNewestRelease(ctx context.Context) {
	if p.live == nil {
		p.add(dryRunPart, part(Unknown, "there is no admission yet, and so no Release").
			remedy("apply %s/, and run this again after the next build", setup.Konflux))
		return
	}
	release, err := p.newestRelease(ctx)
	switch {
	case err != nil:
		p.add(dryRunPart, part(Unknown, "%v", err).remedy("run this again, as someone who may read Releases"))
		return
	case release == nil:
		p.add(dryRunPart, part(Unknown, "the plan %s has no Release of a push yet", p.config.Plan().Name).
			remedy("run this again after the next build"))
		return
	}
	p.add(dryRunPart, p.dryRun(ctx, kube.RefOf(release)))
	if p.isAsRendered || p.Rehearse == nil {
		return
	}
	if err := p.Rehearse(ctx, kube.RefOf(release), setup.Objects(p.rendered, setup.Konflux)); err != nil {
		p.add("rehearsal", failure(err, "correct the file before you apply "+setup.Konflux+"/"))
	} else {
		p.add("rehearsal", part(OK, "with the rendered admission, Release %s passes on this machine", release.Name))
	}
}

// newestRelease passes over one whose Snapshot is gone, or is a pull request's, which verify-provenance would rightly
// refuse. It returns nil if none is left.
func (p *proof) newestRelease(ctx context.Context) (*konflux.Release, error) {
	var plan konflux.ReleasePlan
	plan.Namespace, plan.Name = p.config.Plan().Namespace, p.config.Plan().Name
	releases, err := plan.Releases(ctx, p.Konflux)
	if err != nil {
		return nil, err
	}
	for _, release := range releases {
		ref := kube.Ref{Namespace: release.Namespace, Name: release.Spec.Snapshot}
		snapshot, err := konflux.Snapshots.Get(ctx, p.Konflux, ref)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("reading Snapshot %s: %w", release.Spec.Snapshot, err)
		}
		if err == nil && snapshot.IsPush() {
			return &release, nil
		}
	}
	return nil, nil
}

type pipelineRun struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		PipelineRef     setup.PipelineRef `json:"pipelineRef"`
		Params          []setup.Param     `json:"params"`
		TaskRunTemplate struct {
			ServiceAccountName string `json:"serviceAccountName"`
		} `json:"taskRunTemplate"`
		Timeouts struct {
			Pipeline metav1.Duration `json:"pipeline"`
		} `json:"timeouts"`
	} `json:"spec"`
}

// newRun passes what release-service would. The run is not the Release's own, so it could tag no watched stream even
// if its Pipeline ignored dryRun.
func (p *proof) newRun(ctx context.Context, release kube.Ref) (run pipelineRun, err error) {
	refs, err := konflux.FindReferences(ctx, p.Konflux, release)
	if err != nil {
		return run, err
	}
	ref, err := p.Renderer.NightlyRef(p.isAsRendered && p.config.Verifies())
	params := refs.Params()
	params["dryRun"], params["ociStorage"], ref.OCIStorage = "true", ref.OCIStorage, ""
	if git := p.config.Pipeline.Git; git != nil {
		params["taskGitUrl"], params["taskGitRevision"] = git.URL, git.Revision
	}
	params["patience"] = "20s" // Someone is waiting.
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if params[name] != "" {
			run.Spec.Params = append(run.Spec.Params, setup.Param{Name: name, Value: params[name]})
		}
	}
	run.APIVersion, run.Kind = "tekton.dev/v1", "PipelineRun"
	run.Namespace, run.Name = p.live.Namespace, "nightshift-check-"+strings.ToLower(rand.Text()[:6])
	run.Spec.PipelineRef, run.Spec.Timeouts.Pipeline.Duration = ref, p.Timeout
	run.Spec.TaskRunTemplate.ServiceAccountName = p.config.Named().ServiceAccount
	return run, err
}

func (p *proof) dryRun(ctx context.Context, release kube.Ref) Part {
	if slices.Contains(p.Renderer.Unpublished(), setup.TheAdmission) {
		return part(Unknown, "there is no Pipeline to run").remedy("name a catalog")
	}
	wanted, err := p.newRun(ctx, release)
	if err != nil {
		return failure(err, "apply "+setup.Konflux+"/")
	}
	_, err = kube.Resource[pipelineRun](tektonrun.PipelineRuns).Create(ctx, p.Konflux, wanted.Namespace, &wanted)
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return part(Unknown, "creating the PipelineRun: %v", err).
			remedy("run this again, as someone who may create PipelineRuns in %s", wanted.Namespace)
	}
	var run *tektonrun.Run
	err = poll.Until(ctx, p.Timeout, func(ctx context.Context) (bool, error) {
		run, err = tektonrun.PipelineRuns.Get(ctx, p.Konflux, kube.RefOf(&wanted))
		return err == nil && (run.Succeeded() || run.Failed()), err
	})
	look := fmt.Sprintf("oc describe pipelinerun -n %s %s", wanted.Namespace, wanted.Name)
	switch {
	case err != nil:
		return part(Unknown, "waiting for PipelineRun %s: %v", wanted.Name, err).remedy("see why: %s", look)
	case run.Succeeded():
		return part(OK, "PipelineRun %s of Release %s has passed, and tagged nothing", run.Name, release.Name)
	}
	cause, exitCode := run.Cause(ctx, p.Konflux)
	if run.Cancelled() || run.Outcome().Reason == "PipelineRunTimeout" || exitCode == exit.Unavailable {
		return part(Unknown, "PipelineRun %s could not finish: %s", run.Name, cause).
			remedy("run this again, or see why: %s", look)
	}
	return part(Broken, "PipelineRun %s of Release %s failed: %s", run.Name, release.Name, cause).
		remedy("look the error up in docs/runbooks.md")
}
