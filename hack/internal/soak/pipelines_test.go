package soak

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/mapping"
	"github.com/nightshift/nightshift/pkg/provenance"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
	"github.com/nightshift/nightshift/pkg/task"
)

// testRun is the PipelineRun that a person makes from the sample.
const testRun = namespace + "/manual"

// A pipelineRun calls the library as the tasks' mains do, and hands on in memory what they hand on in files.
type pipelineRun struct {
	release  *release
	name     string
	snapshot *snap

	references konflux.References
	found      *konflux.Collection
	components []snapshot.Component
	verdict    string
}

type step struct {
	task string
	run  func(pod) error
}

type ending struct {
	task     string
	err      error
	timedOut bool
}

func (w *world) startPipeline(p *pipelineRun, name string, ended func(ending)) {
	kind, limit, admission := "pipeline", time.Hour, w.config.Admission()
	steps := []step{{"verify-access", p.verifyAccess}, {"collect-data", p.collectData}}
	if p.release.plan == w.config.Named().PromotionPlan {
		kind, admission = "rollout", inTenant(w.config.Named().RolloutAdmission)
		stored := tasktest.Must(konflux.Admissions.Get(w.t.Context(), w.admin, admission))
		limit, steps = stored.Rollout().Timeout, append(steps, step{"rollout-operator", p.rolloutOperator})
	} else {
		steps = append(steps, step{"apply-mapping", p.applyMapping}, step{"cpo-override-check", p.checkOverrides})
		if w.config.Verifies() {
			steps = append(steps, step{"verify-provenance", p.verifyProvenance})
		}
		steps = append(steps, step{"tag-image", p.tagImage})
	}
	p.references = konflux.References{
		Release: inTenant(p.release.name).String(), ReleasePlan: inTenant(p.release.plan).String(),
		Snapshot: inTenant(p.snapshot.name).String(), Admission: admission.String(),
		Config: "release-service/release-service-config",
	}
	var end ending
	w.start(kind, name, limit, func(r *run) error {
		r.isTest = p.name == testRun
		end.task, end.err = p.runSteps(r, steps)
		end.timedOut = r.ctx.Err() != nil
		return end.err
	}, func(error) { ended(end) })
}

// runSteps returns the task that failed, if any.
func (p *pipelineRun) runSteps(r *run, steps []step) (failed string, err error) {
	for _, s := range steps {
		err := sleep(r.ctx, r.between(5*time.Second, 90*time.Second, "pod starts", p.snapshot.name, s.task))
		if err == nil {
			err = s.run(r.pod(3 * time.Minute))
		}
		if err != nil {
			record := konflux.TaskRun{Release: inTenant(p.release.name), PipelineRun: p.name, Task: s.task}
			_ = record.Record(r.ctx, r.pod(0).asPipeline(), err)
			return s.task, fmt.Errorf("%s: %w", s.task, err)
		}
	}
	return "", nil
}

// settings returns a task's defaults, with what the admission sets.
func settings[T any](p *pipelineRun, name string) (section T) {
	check(task.CheckSettings(name, &section, p.found.JSON.Data))
	return section
}

// record is only advice, as it is in the tasks.
func (p *pipelineRun) record(in pod, artifacts json.RawMessage) {
	if artifacts != nil {
		_ = p.found.Release.RecordArtifacts(in.ctx, in.pod(0).asPipeline(), p.name, artifacts)
	}
}

func (p *pipelineRun) verifyAccess(in pod) error {
	return konflux.AccessCheck{References: p.references}.Run(in.ctx, in.asPipeline())
}

func (p *pipelineRun) collectData(in pod) (err error) {
	if p.found, err = konflux.Collect(in.ctx, in.asPipeline(), p.references); err == nil {
		p.components = p.found.Snapshot.Spec.Components
	}
	return err
}

func (p *pipelineRun) applyMapping(in pod) error {
	strict := settings[mapping.Settings](p, "apply-mapping").Strict
	mapper := mapping.Mapper{FailOnEmpty: true, Strict: strict, Registry: in.images()}
	mapped, err := mapper.Apply(in.ctx, p.found.JSON.SnapshotSpec, p.found.JSON.Data)
	if err == nil {
		p.components, err = snapshot.Parse(mapped)
	}
	return err
}

func (p *pipelineRun) checkOverrides(in pod) error {
	set := settings[cpo.Settings](p, "cpo-override-check")
	checker := cpo.Checker{Policy: set.Policy, Registry: in.images()}
	_, err := cpo.SnapshotCheck{Checker: checker, Git: in.gitClient(), Disabled: !set.Enabled}.Run(in.ctx, p.components)
	return err
}

func (p *pipelineRun) verifyProvenance(in pod) error {
	report, err := provenance.Gate{
		Settings: settings[provenance.Settings](p, "verify-provenance"), Policy: p.found.Admission.PolicyRef(),
		Konflux: func() (*kube.Client, error) { return in.asPipeline(), nil }, Registry: in.images(), Git: in.gitClient(),
	}.Run(in.ctx, p.components)
	if report.Pass() {
		p.verdict = "pass"
	}
	return err
}

func (p *pipelineRun) tagImage(in pod) error {
	secret := in.secrets["tagger"]
	job := publish.Job{
		Release: &p.found.Release, Snapshot: p.found.Snapshot.Name, Components: p.components,
		Settings: settings[publish.Settings](p, "tag-image"), Secret: secret, RetryImports: true, PipelineRun: p.name,
		NeedsProvenance:   gjson.GetBytes(p.found.JSON.Data, "nightshift.verify-provenance").Exists(),
		ProvenanceVerdict: p.verdict,
		Konflux:           in.asPipeline(), CI: in.mount(secret), Registry: in.images(), Git: in.gitClient(),
	}
	if in.unlucky(0.02, "clock", p.release.name) {
		in.locked(func() { in.inflict("a clock that is a month ahead", in.name) })
		job.Now = func() time.Time { return time.Now().Add(month) }
	}
	expiries := konflux.Expiries{}
	expiries.Add(secret, job.CI)
	p.record(in, expiries.Artifacts())
	outcome, err := job.Run(in.ctx)
	p.record(in, outcome.Artifacts(false))
	return err
}

func (p *pipelineRun) rolloutOperator(in pod) error {
	hubSecret, ciSecret := in.secrets["hub"], in.secrets["reader"]
	job := in.rolloutJob(in.mount(hubSecret), settings[fleet.Settings](p, "rollout-operator"))
	job.Release, job.Components, job.Konflux = &p.found.Release, p.components, in.asPipeline()
	job.Source = new(in.source(in.mount(ciSecret), tasktest.Must(imagestream.ParseRef(job.Settings.Imagestream))))
	job.OnConnect = func(fleet.Fleet) error {
		expiries := konflux.Expiries{}
		expiries.Add(hubSecret, job.Hub)
		expiries.Add(ciSecret, job.Source.CI)
		p.record(in, expiries.Artifacts())
		return nil
	}
	in.locked(func() { in.beginRollout(in.run, p.snapshot.builds[0]) })
	outcome, err := job.Run(in.ctx)
	if holds, worthTelling := outcome.Holds(job.Settings.Imagestream, err); worthTelling {
		p.record(in, holds.Artifacts())
	}
	if errors.Is(err, rollout.ErrSuperseded) {
		return nil
	}
	in.locked(func() { in.checkGoodImagePassed(in.run, err) })
	return err
}

// A rollout here looks at its clusters less often than the task does, or a year would take an hour.
const (
	rolloutPoll     = 2 * time.Minute
	rolloutInterval = 15 * time.Minute
)

func (p pod) rolloutJob(hub *kube.Client, settings fleet.Settings) fleet.Job {
	return fleet.Job{
		Settings: settings, Hub: hub, Contexts: &kube.Kubeconfig{},
		Registry: p.images(), Git: p.gitClient(), Network: p.network, Poll: rolloutPoll, Interval: rolloutInterval,
	}
}
