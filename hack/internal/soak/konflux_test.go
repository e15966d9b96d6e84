package soak

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	namespace     = sandbox.SampleNamespace
	nightlyPlan   = "hypershift-nightly"
	promotionPlan = "hypershift-accepted"
	repositoryOf  = "tenant/" + sandbox.SampleComponent
)

// tenant is Konflux: its builds, integration-service and release-service.
type tenant struct {
	admin  *kube.Client
	chains *sandbox.Chains
	// builds are by image and by Snapshot.
	builds     map[string]*build
	buildCount int
	// newest is the build that started last, of those that have a Snapshot.
	newest    *build
	snapshots []*build
}

type build struct {
	commit      *commit
	annotations map[string]string
	unmerged    bool

	number          int
	started, ended  time.Time
	image, snapshot string
	// promoted is set once it has passed the gate and has a Release of the plan that rolls out.
	promoted bool
	// latest has its last Release by each plan.
	latest map[string]*release
}

func push(c *commit) *build { return &build{commit: c} }

func (b *build) String() string { return fmt.Sprintf("build %d of %s", b.number, b.commit) }

type release struct {
	name, plan string
	build      *build
	// failed is when it did, or zero.
	created, failed time.Time
}

var pipelineRuns = kube.Resource[json.RawMessage]{Group: "tekton.dev", Version: "v1", Resource: "pipelineruns"}

func (w *world) startKonflux() {
	w.tenant = tenant{
		admin: w.Konflux.Client(sandbox.AdminToken, network.Policy{}), chains: sandbox.NewChains(w.Registry),
		builds: map[string]*build{},
	}
	for _, path := range []string{
		"pipelines/nightly-release-tag/samples/plan.yaml", "pipelines/nightly-release-tag/samples/admission.yaml",
		"pipelines/nightly-rollout/samples/admission.yaml", "tasks/promote-accepted/samples/plan.yaml",
	} {
		w.Konflux.Put(sample(path)...)
	}
	w.every(day, 0, w.archiveSnapshots)
}

func (w *world) startBuild(b *build) {
	w.buildCount++
	b.number, b.started = w.buildCount, time.Now()
	length := w.between(25*time.Minute, 30*time.Minute, "build for", b.commit)
	if w.unlucky(0.1, "slow build", b.commit) {
		w.inflict("a slow build", b)
		length += w.between(0, 2*time.Hour, "slower by", b.commit)
	}
	w.putPipelineRun(b, "Unknown")
	w.onceUp("konflux", length, func() {
		w.onceUp("registry", 0, func() { w.endBuild(b) })
	})
}

func (w *world) putPipelineRun(b *build, succeeded string) {
	w.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: tekton.dev/v1, kind: PipelineRun,
  metadata: {namespace: %s, name: build-%d, creationTimestamp: %q, labels: {
    pipelines.appstudio.openshift.io/type: build,
    appstudio.openshift.io/component: %s, pipelinesascode.tekton.dev/event-type: push}},
  status: {completionTime: %q, conditions: [{type: Succeeded, status: %q}]}}`, namespace, b.number,
		b.started.UTC().Format(time.RFC3339), sandbox.SampleComponent, time.Now().UTC().Format(time.RFC3339), succeeded))
}

func (w *world) endBuild(b *build) {
	w.after(5*time.Minute, func() {
		ref := kube.Ref{Namespace: namespace, Name: fmt.Sprint("build-", b.number)}
		check(pipelineRuns.DeleteByName(w.t.Context(), w.admin, ref))
	})
	if slices.Contains(b.commit.flaws, failsBuild) || w.unlucky(0.02, "flaky build", b) {
		w.inflict("a failed build", b)
		w.putPipelineRun(b, "False")
		w.touch("pipelineruns")
		return
	}
	w.putPipelineRun(b, "True")
	b.image = w.Registry.Push(repositoryOf+":"+b.commit.id, sandbox.Image{
		Created: time.Now(), Labels: map[string]string{"vcs-ref": b.commit.id},
	})
	w.chains.Finish(sandbox.BuildRun{Image: b.image, GitURL: gitURL, Commit: b.commit.id, Annotations: b.annotations})
	for _, f := range b.commit.flaws {
		if effects[f] != 0 {
			w.fleet.SetEffect(b.image, effects[f])
		}
	}
	w.makeSnapshot(b)
}

func (w *world) makeSnapshot(b *build) {
	b.snapshot, b.ended, b.latest = fmt.Sprint("snapshot-", b.number), time.Now(), map[string]*release{}
	w.builds[b.image], w.builds[b.snapshot], w.snapshots = b, b, append(w.snapshots, b)
	outcome := "Released in newer Snapshot"
	if w.newest == nil || b.number > w.newest.number {
		w.newest, outcome = b, "The Snapshot was auto-released"
	}
	w.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Snapshot,
  metadata: {namespace: %s, name: %s, annotations: {test.appstudio.openshift.io/pipelinerunstarttime: "%d"},
    labels: {appstudio.openshift.io/application: hypershift-operator, appstudio.openshift.io/component: %s,
      test.appstudio.openshift.io/type: component}},
  spec: {application: hypershift-operator,
    components: [{name: %[4]s, containerImage: %q, source: {git: {url: %q, revision: %q}}}]},
  status: {conditions: [{type: AppStudioTestSucceeded, status: "True"},
    {type: AutoReleased, status: "True", message: %s}]}}`,
		namespace, b.snapshot, b.started.UnixMilli(), sandbox.SampleComponent, b.image, gitURL, b.commit.id, outcome))
	w.touch("snapshots")
	w.note("%s is %s: %s", b, b.snapshot, outcome)
	if w.newest == b {
		made := konflux.NewRelease(kube.Ref{Namespace: namespace, Name: b.snapshot + "-auto"}, b.snapshot, nightlyPlan)
		made.Status.Automated = true
		tasktest.Must(konflux.Releases.Create(w.t.Context(), w.admin, namespace, made))
		w.process(made)
	}
}

// archiveSnapshots leaves the newest few, and any that has a Release.
func (w *world) archiveSnapshots() {
	const kept = 5
	for len(w.snapshots) > kept && time.Since(w.snapshots[0].ended) > 7*day {
		name := w.snapshots[0].snapshot
		isOfIt := func(r *unstructured.Unstructured) bool {
			return r.GetLabels()["release.appstudio.openshift.io/snapshot"] == name
		}
		if slices.ContainsFunc(w.Konflux.List("Release"), isOfIt) {
			return
		}
		check(konflux.Snapshots.DeleteByName(w.t.Context(), w.admin, kube.Ref{Namespace: namespace, Name: name}))
		w.snapshots = w.snapshots[1:]
		w.touch("snapshots")
	}
}
