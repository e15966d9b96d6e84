package soak

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
)

// tenant is Konflux: its builds, integration-service and release-service.
type tenant struct {
	admin  *kube.Client
	chains *sandbox.Chains
	// builds are by image.
	builds     map[string]*build
	buildCount int
	// snapshots are those that have not been archived, oldest first. byName has all that there have ever been.
	snapshots []*snap
	byName    map[string]*snap
	// newest is the last that was auto-released, and promoted the last that the promoter released.
	newest, promoted *snap
}

type build struct {
	*component
	commit *commit
	// run has what tells it from a push to main.
	run      sandbox.BuildRun
	unmerged bool

	number  int
	started time.Time
	image   string
	// promoted is set once it has passed the gate, and has a Release of the plan that rolls out.
	promoted bool
	// backedOut is set once a person has begun to undo it.
	backedOut bool
	// withdrawn is when a person first rejected a tag of it, or zero.
	withdrawn time.Time
}

func (c *component) push(of *commit) *build { return &build{component: c, commit: of} }

func (b *build) String() string {
	if b == nil {
		return "MCE's image"
	}
	return fmt.Sprintf("build %d, of %s's %s", b.number, b.name, b.commit)
}

var pipelineRuns = kube.Resource[json.RawMessage]{Group: "tekton.dev", Version: "v1", Resource: "pipelineruns"}

// platformRights are what Konflux lets every account read.
const platformRights = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: platform},
  rules: [{apiGroups: [""], resources: [secrets], resourceNames: [public-key], verbs: [get]},
    {apiGroups: [appstudio.redhat.com], resources: [releaseserviceconfigs], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: platform},
  roleRef: {kind: ClusterRole, name: platform}, subjects: [{kind: ServiceAccount, namespace: %s, name: %s}]}`

func (w *world) startKonflux() {
	w.tenant = tenant{
		admin: w.Konflux.Client(administrator, network.Policy{}), chains: sandbox.NewChains(w.Registry),
		builds: map[string]*build{}, byName: map[string]*snap{},
	}
	w.Konflux.PutYAML(w.chains.KeySecret())
	w.Konflux.PutYAML(fmt.Sprintf(platformRights, namespace, w.config.Named().ServiceAccount))
	for _, c := range w.components {
		c.current = c.push(c.git.tip)
		w.pushImage(c.current)
	}
	w.every(day, 0, w.archiveSnapshots)
}

func (w *world) startBuild(b *build) {
	w.buildCount++
	b.number, b.started = w.buildCount, time.Now()
	length := w.between(25*time.Minute, 30*time.Minute, "build for", b.name, b.commit)
	if w.unlucky(0.1, "slow build", b.name, b.commit) {
		w.inflict("a slow build", b)
		length += w.between(0, 2*time.Hour, "slower by", b.name, b.commit)
	}
	w.putPipelineRun(b, "Unknown")
	w.after(length, func() { w.endBuildOnceUp(b) })
}

// endBuildOnceUp does not let all the builds that an outage has held up end in the same second.
func (w *world) endBuildOnceUp(b *build) {
	if until := later(w.downUntil["konflux"], w.downUntil["registry"]); time.Now().Before(until) {
		w.after(time.Until(until)+time.Duration(b.number%100)*3*time.Second, func() { w.endBuildOnceUp(b) })
	} else {
		w.endBuild(b)
	}
}

// eventLabels are those of Pipelines as Code, under a prefix.
func (b *build) eventLabels(prefix string) string {
	if b.unmerged {
		return fmt.Sprintf(`%sevent-type: pull_request, %[1]spull-request: "7"`, prefix)
	}
	return prefix + "event-type: push"
}

func (w *world) putPipelineRun(b *build, succeeded string) {
	w.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: tekton.dev/v1, kind: PipelineRun,
  metadata: {namespace: %s, name: build-%d, creationTimestamp: %q, labels: {
    pipelines.appstudio.openshift.io/type: build, appstudio.openshift.io/component: %s, %s}},
  status: {completionTime: %q, conditions: [{type: Succeeded, status: %q}]}}`,
		namespace, b.number, b.started.UTC().Format(time.RFC3339), b.name, b.eventLabels("pipelinesascode.tekton.dev/"),
		time.Now().UTC().Format(time.RFC3339), succeeded))
}

func (w *world) endBuild(b *build) {
	w.after(5*time.Minute, func() {
		check(pipelineRuns.DeleteByName(w.t.Context(), w.admin, inTenant(fmt.Sprint("build-", b.number))))
	})
	if slices.Contains(b.commit.flaws, failsBuild) || w.unlucky(0.02, "flaky build", b) {
		w.inflict("a failed build", b)
		w.putPipelineRun(b, "False")
		w.touch("pipelineruns")
		return
	}
	w.putPipelineRun(b, "True")
	w.pushImage(b)
	w.makeSnapshot(b)
}

// harmless are what a good image may do to the tenants.
var harmless = []acm.Effect{acm.RollsControlPlanes, acm.RewritesHashes, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}

func (w *world) pushImage(b *build) {
	b.image = w.Registry.Push("tenant/"+b.name+":"+b.commit.id, sandbox.Image{
		Created: time.Now(), Labels: map[string]string{"vcs-ref": b.commit.id},
	})
	w.builds[b.image] = b
	b.run.Image, b.run.GitURL, b.run.Commit = b.image, b.git.url, b.commit.id
	w.chains.Finish(b.run)
	w.fleet.SetEffect(b.image, pick(w, harmless, "effect of", b.commit))
	for _, f := range b.commit.flaws {
		if effects[f] != 0 {
			w.fleet.SetEffect(b.image, effects[f])
		}
	}
}
