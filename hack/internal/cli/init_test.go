package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/version"
)

// snapshotOf has two components. A pull request's is from a fork.
func snapshotOf(application, name, created, repository, labels string) string {
	source := `source: {git: {url: "` + repository + `", revision: "` + strings.Repeat("a", 40) + `"}}`
	return `{apiVersion: appstudio.redhat.com/v1alpha1, kind: Snapshot,
metadata: {namespace: widget, name: ` + name + `, creationTimestamp: "` + created + `T00:00:00Z",
  labels: {` + labels + `}},
spec: {application: ` + application + `, components: [
  {name: operator, containerImage: "example.com/widget/operator@sha256:a", ` + source + `},
  {name: cli, containerImage: "example.com/widget/cli:v1@sha256:b", ` + source + `}]}}`
}

func (m *team) serveWidget(options sandbox.GitOptions) string {
	repository := tasktest.Must(sandbox.NewRepository(m.t.TempDir(), sandbox.Commit{}))
	tasktest.Must(repository.Git("branch", "-m", "trunk"))
	return m.Git.Serve("team/widget", repository.Dir, options)
}

func TestInitAsksOnlyForWhatItCannotFind(t *testing.T) {
	m := newTeam(t)
	url := m.serveWidget(sandbox.GitOptions{})
	asks := func(flags string, phrases ...string) {
		t.Helper()
		outcome := m.run("init -n widget " + flags)
		tasktest.Equal(t, outcome.Code, 2)
		tasktest.Contains(t, outcome.Log, phrases...)
		tasktest.Equal(t, len(tasktest.Must(os.ReadDir(m.dir))), 0)
	}
	m.run("init -n widget").Failed(t, 1, "no Snapshot")
	m.Konflux.PutYAML(snapshotOf("widget", "pushed", "2027-01-01", strings.Replace(url, "://", "://me:s3cr3t@", 1), ""))
	m.Konflux.PutYAML(snapshotOf("widget", "proposed", "2027-01-02", "https://example.com/fork",
		`pac.test.appstudio.openshift.io/event-type: pull_request, pac.test.appstudio.openshift.io/pull-request: "1"`))
	m.Konflux.PutYAML(snapshotOf("gadget", "other", "2027-01-03", url, ""))
	asks("", "--application", "gadget, widget")
	asks("--application widget", "--stream COMPONENT=", "operator, cli")
	asks("--application widget --stream ci/nightly", "--stream COMPONENT=")
	asks("--application widget --stream opertor=ci/nightly", "operator, cli")
	const streams = "--application widget --stream operator=ci/operator --stream cli="
	m.run("init -n widget "+streams+"ci/operator").Failed(t, 1, "its own")
	m.run("init -n widget "+streams+"ci/cli --catalog", m.sample.Image).Failed(t, 1, "not a catalog")
	m.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: ReleasePlan,
metadata: {namespace: widget, name: widget-nightly}, spec: {application: widget, target: widget}}`)
	asks(streams+"ci/cli", "--plan")

	printed := m.must("init -n widget " + streams + "ci/cli --plan every-night --catalog " + m.catalog)
	tasktest.Contains(t, printed, "konflux/admission.yaml", "ReleasePlan widget-nightly would match")
	file := m.read("nightshift.yaml")
	tasktest.Contains(t, file, m.catalog+"@sha256:", "konflux: konflux", "image: example.com/widget/cli\n",
		"repository: "+url+"\n", "refs: [trunk, refs/tags/*]", "prune: true")
	tasktest.Lacks(t, strings.ToLower(file), "s3cr3t", "fork", "rollout", "hypershift")
	tasktest.Contains(t, m.read("konflux/admission.yaml"),
		"nightly-release-tag-verified-single-pod-"+version.Release+"@sha256:")
	tasktest.Contains(t, m.read("konflux/prune-nightlies.yaml"), ":prune-nightlies-"+version.Release+"@sha256:")

	m.run("init -n widget "+streams+"ci/other").Failed(t, 1, "exists already")
	tasktest.Equal(t, m.read("nightshift.yaml"), file)
	tasktest.Equal(t, m.must("render"), "Nothing has changed.\n")
}

func TestInitFromSavedObjectsWithNoCatalog(t *testing.T) {
	m := newTeam(t)
	snapshot := snapshotOf("widget", "pushed", "2027-01-01", m.serveWidget(sandbox.GitOptions{Version0: true}), "")
	printed := m.must("init --stream cli=ci/cli -f " + m.WriteFile("saved.yaml", []byte(snapshot)))
	tasktest.Contains(t, printed, "the catalog is missing", "no nightlies are made of operator")
	tasktest.Contains(t, m.read("nightshift.yaml"), "namespace: widget", "[trunk, ", "serviceAccount: nightly-release")

	tasktest.Contains(t, m.must("render --dry-run --catalog "+m.catalog), "Would write")
	tasktest.Contains(t, m.read("konflux/admission.yaml"), ":unpublished")
	tasktest.Lacks(t, m.must("render --catalog "+m.catalog), "WARNING")
	tasktest.Lacks(t, m.read("konflux/admission.yaml")+m.read("nightshift.yaml"), ":unpublished", "are missing")
	tasktest.Contains(t, m.must("render --catalog "+m.pushCatalog("9.0.0")), "of release 9.0.0")
	tasktest.Contains(t, m.read("konflux/prune-nightlies.yaml"), "-9.0.0@")
}

func TestInitWritesNothingOverATeamsOwnFiles(t *testing.T) {
	m := newTeam(t)
	m.dir = tasktest.Dir(t, map[string]string{"konflux/kustomization.yaml": "resources: [ours.yaml]\n"})
	m.run(inSample).Failed(t, 1, "konflux/kustomization.yaml")
	tasktest.Equal(t, tasktest.Must(filepath.Glob(m.dir+"/*")), []string{m.dir + "/konflux"})
}

// Whatever the old objects said, but for their Pipeline, the rendered ones say too.
func TestInitTakesAnAdmissionOverWhole(t *testing.T) {
	m := newTeam(t)
	m.Konflux.Patch("ReleasePlan", `{metadata: {annotations: {release.appstudio.openshift.io/auto-release: "a == 'b'"},
labels: {release.appstudio.openshift.io/author: someone}}, spec: {releaseGracePeriodDays: 30, data: {note: "1.10"}}}`)
	m.Konflux.Patch("ReleasePlanAdmission", `{metadata: {labels: {release.appstudio.openshift.io/block-releases: "true"}},
spec: {applications: [hypershift-operator, other], policy: strict,
  pipeline: {serviceAccountName: bot, timeouts: {pipeline: 2h}, taskRunSpecs: [{pipelineTaskName: gone}],
    pipelineRef: {resolver: git, useEmptyDir: true,
      params: [{name: pathInRepo, value: .tekton/pipelines/nightly-release-tag.yaml}]}},
  data: {releaseNotes: {product_id: 123456789}, nightshift: {tag-image: {older: warn}, our-task: {minimum: 2}},
    mapping: {defaults: {tags: ["no"]}, components: [
      {name: hypershift-operator-main, destination-imagestream: a/b, release-version: "0.10"}]}}}}`)
	m.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: EnterpriseContractPolicy,
metadata: {namespace: ` + sandbox.SampleNamespace + `, name: strict}, spec: {sources: [{name: rules}]}}`)
	oldAdmission, oldPlan := jsonOf(m.Konflux.List("ReleasePlanAdmission")[0]), jsonOf(m.Konflux.List("ReleasePlan")[0])

	tasktest.Contains(t, m.must(inSample+"--catalog "+m.catalog), "takes over", "taskRunSpecs")
	rendered := tasktest.Must(saved.Read([]string{m.dir + "/konflux", m.dir + "/konflux/accounts"}, nil))
	all := jsonOf(rendered)
	admission, plan := pick(all, `#(kind=="ReleasePlanAdmission")`), pick(all, `#(kind=="ReleasePlan")`)
	const ofAdmission = `[metadata.name,metadata.labels.*block-releases,spec.applications,spec.origin,spec.policy,` +
		`spec.pipeline.serviceAccountName,spec.pipeline.timeouts,spec.pipeline.pipelineRef.useEmptyDir,spec.data.mapping,` +
		`spec.data.releaseNotes,spec.data.nightshift.tag-image,spec.data.nightshift.our-task]`
	tasktest.EqualJSON(t, pick(admission, ofAdmission), pick(oldAdmission, ofAdmission))
	const ofPlan = "[metadata.name,metadata.annotations,spec]"
	tasktest.EqualJSON(t, pick(plan, ofPlan), pick(oldPlan, ofPlan))
	tasktest.Lacks(t, all, "someone", "taskRunSpecs", "EnterpriseContractPolicy")
	tasktest.Equal(t, pick(all, `#(kind=="ServiceAccount")#.metadata.name`), `["nightly-pruner"]`)
}

func TestInitTakesTheLastReleasesSamplesOver(t *testing.T) {
	m := newTeam(t)
	m.Konflux.Delete("ReleasePlanAdmission")
	old := strings.NewReplacer("--older-than=720h", "--older-than=100h",
		"'*/15 * * * *'", "'*/5 * * * *'\n  suspend: true").
		Replace(string(tasktest.ReadFile(t, root, "e2e/testdata/ebbc9f7/konflux.yaml")))
	m.Konflux.PutYAML(old)
	tasktest.Contains(t, m.run(inSample).Log, "--hub-context, or each --cluster")
	m.must(inSample + "--cluster stage-1,prod-1")

	// It has the same objects, so Argo CD deletes none.
	names := func(objects any) string { return pick(jsonOf(objects), "#.[kind,metadata.name]") }
	rendered := tasktest.Must(saved.Read([]string{m.dir + "/konflux", m.dir + "/konflux/accounts"}, nil))
	for _, object := range sandbox.Objects(old) {
		tasktest.Contains(t, names(rendered), `["`+object.GetKind()+`","`+object.GetName()+`"]`)
	}
	const settings = `#(metadata.name=="hypershift-rollout").spec.data`
	tasktest.EqualJSON(t, pick(jsonOf(rendered), settings), pick(jsonOf(sandbox.Objects(old)), settings))
	tasktest.Contains(t, m.read("konflux/prune-nightlies.yaml"), "--older-than=100h")
	tasktest.Contains(t, m.read("konflux/promote-accepted.yaml"), "*/5 * * * *", "suspend: true")
	tasktest.Contains(t, m.read("konflux/accounts/pipeline.yaml"), "trusted-artifacts-push")
	tasktest.Contains(t, m.read("hub/rollout.yaml"), "namespace: stage-1", "namespace: local-cluster")
	// With no catalog the fork's Pipeline stays.
	tasktest.Contains(t, m.read("konflux/admission.yaml"), "https://example.com/nightshift.git")
}

func TestARolloutWithNoPromoterStaysSo(t *testing.T) {
	m := newTeam(t)
	m.Konflux.PutYAML(string(tasktest.ReadFile(t, root, "e2e/testdata/ebbc9f7/konflux.yaml")))
	m.Konflux.Delete("CronJob")
	m.must(inSample + "--cluster prod-1")
	tasktest.Contains(t, m.read("nightshift.yaml"), "promote: false", "watch: false", "onFailure: undo")
}

func TestInitKeepsACronJobsArgumentsInAnyForm(t *testing.T) {
	m := newTeam(t)
	job := func(task, args string) {
		m.Konflux.PutYAML(`{apiVersion: batch/v1, kind: CronJob,
metadata: {namespace: ` + sandbox.SampleNamespace + `, name: ` + task + `}, spec: {schedule: "@daily",
  jobTemplate: {spec: {template: {spec: {containers: [{name: ` + task + `, args: [` + args + `]}]}}}}}}`)
	}
	m.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: ReleasePlan,
metadata: {namespace: ` + sandbox.SampleNamespace + `, name: accepted,
  labels: {release.appstudio.openshift.io/releasePlanAdmission: ours}},
spec: {application: hypershift-operator, target: ` + sandbox.SampleNamespace + `}}`)
	job("prune-nightlies", "--dry-run, --older-than, 8760h")
	job("watch-stream", "--stale-after=100h, --patience, 1m")
	job("promote-accepted", "--release-plan, accepted, --dry-run")
	tasktest.Contains(t, m.must(inSample), "prune is suspended", "--patience of the CronJob watch-stream is left out")
	tasktest.Contains(t, m.read("konflux/prune-nightlies.yaml"), "--older-than=8760h", "suspend: true")
	tasktest.Contains(t, m.read("konflux/watch-stream.yaml"), "--staleAfter=100h")
	tasktest.Contains(t, m.read("konflux/promote-accepted.yaml"), "--dryRun=true", "--releasePlan=accepted")
}

func TestInitWarnsOfASecondSetUpInOneNamespace(t *testing.T) {
	m := newTeam(t)
	snapshot := snapshotOf("widget", "pushed", "2027-01-01", m.serveWidget(sandbox.GitOptions{}), "")
	m.Konflux.PutYAML(strings.Replace(snapshot, "namespace: widget", "namespace: "+sandbox.SampleNamespace, 1))
	tasktest.Contains(t, m.must(inSample+"--application widget --stream cli=ci/cli"), "hypershift-nightly", "one set-up")
}
