package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/stream"
)

func (e *exam) checkRelease(ctx context.Context) Link {
	if e.plan == nil {
		return needs("plan")
	}
	releases, err := e.plan.Releases(ctx, e.Konflux)
	if err != nil {
		return Unknown.as("%v", err)
	}
	// While the newest Snapshot is on its way, the Release before it shows whether the pipeline works.
	if i := slices.IndexFunc(releases, func(r konflux.Release) bool { return r.Finished() }); i >= 0 {
		e.release = &releases[i]
	}
	if e.snapshot == nil {
		return needs("Snapshot")
	}
	i := slices.IndexFunc(releases, func(r konflux.Release) bool { return r.Spec.Snapshot == e.snapshot.Name })
	if i < 0 {
		return e.explainNoRelease()
	}
	release := &releases[i]
	if release.Finished() || e.release == nil || e.release.Succeeded() || e.release.Spec.Snapshot == release.Spec.Snapshot {
		e.release = release
	}
	if task, cause := release.FailedTask(); release.Finished() && !release.Succeeded() && task == "" && release.PipelineRun() == "" {
		e.release = nil
		return Broken.as("Release %s failed before its pipeline ran: %s", release.Name, cause).fix("correct that, then: nightshift release %s", kube.RefOf(e.snapshot))
	}
	return OK.as("Release %s was made %s", release.Name, e.ago(release.CreationTimestamp.Time))
}

func (e *exam) explainNoRelease() Link {
	released, refusal := e.snapshot.AutoReleased()
	remedy := "nightshift release " + kube.RefOf(e.snapshot).String()
	switch age := e.now.Sub(e.snapshot.CreationTimestamp.Time); {
	case refusal != "":
		return Broken.as("Snapshot %s was passed over for good: %s", e.snapshot.Name, refusal).fix("%s", remedy)
	case released && age > grace:
		return Unknown.as("Snapshot %s was auto-released, but this plan has no Release of it: it has expired, or was another plan's", e.snapshot.Name)
	case e.due && age > grace:
		return Broken.as("Snapshot %s is eligible, but integration-service has made no Release", e.snapshot.Name).fix("%s", remedy)
	}
	return Waiting.as("Snapshot %s has no Release yet", e.snapshot.Name)
}

func (e *exam) checkPipeline(ctx context.Context) Link {
	r := e.release
	switch {
	case r == nil:
		return Unknown.as("no Release has been seen to run it")
	case r.Succeeded() && len(publish.OutcomeOf(r).Skipped) > 0:
		return OK.as("Release %s succeeded, and skipped a build: %s", r.Name, publish.OutcomeOf(r).Skipped[0].Reason)
	case r.Succeeded():
		return OK.as("Release %s succeeded", r.Name)
	case !r.Finished() && e.now.Sub(r.CreationTimestamp.Time) > e.StuckAfter:
		return Broken.as("Release %s, made %s, has not finished", r.Name, e.ago(r.CreationTimestamp.Time)).
			fix("see what holds it: oc describe -n %s release %s", r.Namespace, r.Name)
	}
	var task, logged, summary string
	if ref, err := kube.ParseRef(r.PipelineRun()); err == nil {
		task, logged, summary = e.failedTask(ctx, ref)
	}
	if task == "" && !r.Finished() {
		return Waiting.as("Release %s is running", r.Name)
	}
	recordedTask, recorded := r.FailedTask()
	if recordedTask == "" {
		recorded = cmp.Or(summary, recorded)
	}
	if tag := e.tagOf(r); tag != nil && tag.State != stream.ImportFailed && tag.State != stream.Importing && len(e.destinations) <= 1 {
		return OK.as("Release %s failed, but its tag %s is in the stream", r.Name, tag.Tag)
	}
	return Broken.as("Release %s failed in task %s: %s", r.Name, cmp.Or(task, recordedTask, "(unknown)"), cmp.Or(logged, recorded)).
		fix("look the error up in docs/runbooks.md and correct it, then: nightshift release %s/%s", r.Namespace, r.Spec.Snapshot)
}

// tagOf returns the newest tag that a Release made, or nil.
func (e *exam) tagOf(release *konflux.Release) *stream.Nightly {
	if e.stream == nil {
		return nil
	}
	for i, n := range e.stream.Nightlies {
		if nightly.OriginOf(n.Annotations).Release == kube.RefOf(release).String() {
			return &e.stream.Nightlies[i]
		}
	}
	return nil
}

func (e *exam) checkKubeconfig(ctx context.Context) Link {
	const remedy = "make a new kubeconfig as in docs/adopting.md, then: nightshift rotate-kubeconfig -n %s FILE"
	if e.Source.Imagestream.Name == "" && len(e.destinations) > 0 {
		e.Source.Imagestream = e.destinations[0]
	}
	if e.plan == nil {
		return needs("plan")
	}
	ref := kube.Ref{Namespace: e.plan.Spec.Target, Name: e.Secret}
	text, err := cisecret.Read(ctx, e.Konflux, ref)
	if apierrors.IsNotFound(err) {
		return Broken.as("there is no secret %s", ref).fix("create it as in docs/adopting.md, or name the one that the Pipeline mounts with --secret")
	} else if err != nil {
		return Unknown.as("%v", err)
	}
	credential, err := cisecret.Parse(text, e.Source.Network)
	switch {
	case err != nil:
		return Broken.as("the key kubeconfig of the secret %s: %v", ref, err).fix(remedy, ref.Namespace)
	case !credential.Expires.IsZero() && credential.Expires.Before(e.now):
		return Broken.as("the token in the secret %s expired %s", ref, e.ago(credential.Expires)).fix(remedy, ref.Namespace)
	case e.Offline:
		return Unknown.as("the secret %s holds a kubeconfig, which is not tried from saved objects", ref)
	case e.Source.Imagestream.Name == "":
		return needs("admission's destination")
	}
	if len(e.destinations) == 0 {
		e.destinations = []kube.Ref{e.Source.Imagestream}
	}
	switch err := credential.Prove(ctx, e.destinations...); {
	case apierrors.IsUnauthorized(err):
		return Broken.as("the secret %s: %v", ref, err).fix(remedy, ref.Namespace)
	case apierrors.IsForbidden(err):
		return Broken.as("the secret %s: %v", ref, err).fix("apply pipelines/nightly-release-tag/samples/rbac-ci.yaml on %s", credential.CI.Server())
	case errors.Is(err, cisecret.ErrNoStream):
		// On the CI cluster itself, that is for the stream's link to say.
		if ci := e.Source.CI; ci != nil && ci.Server() != credential.CI.Server() {
			return Broken.as("the secret %s is for another cluster than %s: %v", ref, ci.Server(), err).fix(remedy, ref.Namespace)
		}
	case err != nil:
		return Unknown.as("trying the secret %s: %v", ref, err)
	}
	e.Source.CI = cmp.Or(e.Source.CI, credential.CI)
	until := ""
	if !credential.Expires.IsZero() {
		until = " until " + credential.Expires.Format(time.DateOnly)
	}
	return OK.as("the secret %s can tag%s", ref.Name, until)
}
