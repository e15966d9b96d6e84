package soak

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/mapping"
	"github.com/nightshift/nightshift/pkg/provenance"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/snapshot"
	"github.com/nightshift/nightshift/pkg/stream"
)

// A pipelineRun calls the library as the tasks' mains do, and hands on in memory what they hand on in files.
type pipelineRun struct {
	release    *release
	name       string
	references konflux.References
	found      *konflux.Collection
	components []snapshot.Component
}

type step struct {
	task string
	run  func(pod) error
}

// pipeline returns the task that failed, if any.
func (r *run) pipeline(of *release, name string) (task string, err error) {
	p := &pipelineRun{release: of, name: name, references: konflux.References{
		Release: namespace + "/" + of.name, ReleasePlan: namespace + "/" + of.plan,
		Snapshot: namespace + "/" + of.build.snapshot, Admission: namespace + "/hypershift-nightly",
		Config: "release-service/release-service-config",
	}}
	steps := []step{{"verify-access", p.verifyAccess}, {"collect-data", p.collectData}}
	if of.plan == promotionPlan {
		p.references.Admission = namespace + "/hypershift-rollout"
		steps = append(steps, step{"rollout-operator", p.rolloutOperator})
	} else {
		steps = append(steps, step{"apply-mapping", p.applyMapping}, step{"cpo-override-check", p.checkOverrides},
			step{"verify-provenance", p.verifyProvenance}, step{"tag-image", p.tagImage})
	}
	for _, s := range steps {
		err := sleep(r.ctx, r.between(5*time.Second, 90*time.Second, "pod starts", of.build, s.task))
		if err == nil {
			err = s.run(r.pod(3 * time.Minute))
		}
		if err != nil {
			record := konflux.TaskRun{Release: kube.Ref{Namespace: namespace, Name: of.name}, PipelineRun: name, Task: s.task}
			_ = record.Record(r.ctx, r.pod(0).connect("konflux", releaseService), err)
			return s.task, fmt.Errorf("%s: %w", s.task, err)
		}
	}
	return "", nil
}

// settings reads a task's section of the sample admission.
func settings[T any](p *pipelineRun, task string) (section T) {
	if text := gjson.GetBytes(p.found.JSON.Data, "nightshift."+task); text.Exists() {
		check(json.Unmarshal([]byte(text.Raw), &section))
	}
	return section
}

// record is only advice, as it is in the tasks.
func (p *pipelineRun) record(in pod, artifacts json.RawMessage) {
	if artifacts != nil {
		_ = p.found.Release.RecordArtifacts(in.ctx, in.pod(0).connect("konflux", releaseService), p.name, artifacts)
	}
}

func (p *pipelineRun) verifyAccess(in pod) error {
	return konflux.AccessCheck{References: p.references}.Run(in.ctx, in.connect("konflux", releaseService))
}

func (p *pipelineRun) collectData(in pod) (err error) {
	if p.found, err = konflux.Collect(in.ctx, in.connect("konflux", releaseService), p.references); err == nil {
		p.components = p.found.Snapshot.Spec.Components
	}
	return err
}

func (p *pipelineRun) applyMapping(in pod) error {
	mapper := mapping.Mapper{FailOnEmpty: true, Registry: in.images()}
	mapped, err := mapper.Apply(in.ctx, p.found.JSON.SnapshotSpec, p.found.JSON.Data)
	if err == nil {
		p.components, err = snapshot.Parse(mapped)
	}
	return err
}

func (p *pipelineRun) checkOverrides(in pod) error {
	checker := cpo.Checker{Policy: settings[cpo.Policy](p, "cpo-override-check"), Registry: in.images()}
	_, err := cpo.SnapshotCheck{Checker: checker, Git: in.gitClient()}.Run(in.ctx, p.components)
	return err
}

func (p *pipelineRun) verifyProvenance(in pod) error {
	allowed := provenance.Build{
		Component: sandbox.SampleComponent, Image: in.Registry.Host + "/" + repositoryOf, Repository: gitURL,
		Refs: []string{"main", "refs/tags/v0.1.*"},
	}
	_, err := provenance.Gate{
		Settings: provenance.Settings{PublicKeys: []string{in.chains.PublicKey()}, Builds: []provenance.Build{allowed}},
		Registry: in.images(), Git: in.gitClient(),
	}.Run(in.ctx, p.components)
	return err
}

func (p *pipelineRun) tagImage(in pod) error {
	job := publish.Job{
		Release: &p.found.Release, Snapshot: p.found.Snapshot.Name, Components: p.components,
		Settings: settings[publish.Settings](p, "tag-image"), Secret: taggerSecret, RetryImports: true,
		PipelineRun: p.name, Konflux: in.connect("konflux", releaseService),
		CI: in.connectSecret("ci", taggerSecret), Registry: in.images(), Git: in.gitClient(),
	}
	if in.unlucky(0.02, "clock", p.release.name) {
		in.locked(func() { in.inflict("a clock that is a month ahead", in.name) })
		job.Now = func() time.Time { return time.Now().Add(month) }
	}
	expiries := konflux.Expiries{}
	expiries.Add(taggerSecret, job.CI)
	p.record(in, expiries.Artifacts())
	outcome, err := job.Run(in.ctx)
	p.record(in, outcome.Artifacts(false))
	return err
}

func (p *pipelineRun) rolloutOperator(in pod) error {
	job := in.rolloutJob(hubSecret, settings[fleet.Settings](p, "rollout-operator"))
	job.Settings.Waves[0].Clusters = in.clusters[:1]
	job.Release, job.Components = &p.found.Release, p.components
	job.Source = &stream.Source{
		CI: in.connectSecret("ci", rolloutReadSecret), Imagestream: sandbox.SampleStream, Network: in.network,
	}
	job.OnConnect = func(fleet.Fleet) error {
		expiries := konflux.Expiries{}
		expiries.Add(hubSecret, job.Hub)
		expiries.Add(rolloutReadSecret, job.Source.CI)
		p.record(in, expiries.Artifacts())
		in.locked(func() { in.image = p.release.build.image })
		return nil
	}
	if _, err := job.Run(in.ctx); !errors.Is(err, rollout.ErrSuperseded) {
		return err
	}
	return nil
}

// rolloutJob looks at the clusters less often than the task does.
func (p pod) rolloutJob(account string, settings fleet.Settings) fleet.Job {
	settings.ClusterProxy, settings.SettleSeconds = "https://proxy.invalid", 30
	return fleet.Job{
		Settings: settings, Hub: p.connectSecret("hub", account), Contexts: &kube.Kubeconfig{},
		Registry: p.images(), Git: p.gitClient(), Network: p.network, Poll: agentDelay, Interval: 30 * time.Minute,
	}
}
