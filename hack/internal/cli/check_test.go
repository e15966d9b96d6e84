package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// endRuns stands in for Tekton. It ends each PipelineRun with a condition, as soon as that is asked for.
func (m *team) endRuns(condition string) {
	m.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/pipelineruns/") {
			m.Konflux.Patch("PipelineRun", "status: {conditions: [{type: Succeeded, "+condition+"}]}")
		}
		next.ServeHTTP(w, r)
	})
}

// wantParts runs the check, and expects these parts, as "STATE NAME", to be the only ones that are not ok.
func (m *team) wantParts(code int, notOK ...string) string {
	m.t.Helper()
	m.Konflux.Delete("PipelineRun")
	outcome := m.run("check -o json")
	var got []string
	for _, part := range gjson.Get(outcome.Stdout, `parts.#(state!="ok")#`).Array() {
		got = append(got, part.Get("state").Str+" "+part.Get("name").Str)
		tasktest.Equal(m.t, part.Get("remedy").Str != "", true)
	}
	if outcome.Code != code || !slices.Equal(got, notOK) {
		m.t.Fatalf("exit code %d, want %d and %q:\n%s%s", outcome.Code, code, notOK, outcome.Stdout, outcome.Log)
	}
	return outcome.Stdout
}

// switched has everything in place.
func switched(t *testing.T) *team {
	m := newTeam(t).withAccounts()
	m.must("credentials")
	m.apply(m.Konflux, "konflux")
	m.endRuns(`status: "True"`)
	return m
}

func (m *team) lastRun(path string) string {
	return pick(jsonOf(m.Konflux.List("PipelineRun")[0]), path)
}

func TestCheckBeforeAndAfterTheSwitch(t *testing.T) {
	m := newTeam(t).withAccounts()
	m.endRuns(`status: "True"`)
	m.must("credentials")
	tasktest.Contains(t, m.wantParts(0, "waiting objects konflux"), `"rehearsal"`)
	tasktest.Equal(t, m.lastRun("spec.pipelineRef.params.1.value"), `"nightly-release-tag-single-pod"`)
	// Only the rehearsal can see that the rendered admission would refuse every build.
	m.edit("[main, ", "[other, ")
	tasktest.Contains(t, m.wantParts(1, "waiting objects konflux", "broken rehearsal"), "verify-provenance")

	m.edit("[other, ", "[main, ")
	m.apply(m.Konflux, "konflux")
	tasktest.Lacks(t, m.wantParts(0), "rehearsal")
	tasktest.Equal(t, m.lastRun(`spec.[pipelineRef.params.1.value,params.#(name=="dryRun").value]`),
		`["nightly-release-tag-verified-single-pod","true"]`)
	tasktest.Equal(t, len(m.Konflux.List("Release"))+len(m.Streams.Get(sandbox.SampleStream).Spec.Tags), 1)
	tasktest.Contains(t, m.must("check"), "ok       credential tagger: ", "The set-up is proven.")
}

func TestCheckSeesTheSwitchOfAnAdmissionWithTheTeamsOwnLabels(t *testing.T) {
	m := newTeam(t)
	m.Konflux.Patch("ReleasePlanAdmission", "metadata: {labels: {app.kubernetes.io/part-of: ours}}")
	m.withAccounts().must("credentials")
	m.endRuns(`status: "True"`)
	m.apply(m.Konflux, "konflux")
	m.wantParts(0)
	tasktest.Contains(t, m.read("konflux/admission.yaml"), "part-of: ours")
}

func TestCheckNamesTheNightliesThatTheSwitchWouldEnd(t *testing.T) {
	m := newTeam(t)
	m.Konflux.Patch("ReleasePlanAdmission", fmt.Sprintf(`spec: {data: {mapping: {components: [
  {name: %s, destination-imagestream: %s}, {name: rare, destination-imagestream: ci/rare}]}}}`,
		sandbox.SampleComponent, sandbox.SampleStream))
	tasktest.Contains(t, m.must(inSample+"--dry-run"), "ci/rare would get no more nightlies")
	m.withAccounts()
	m.store(taggerSecret, m.CI.Kubeconfig(m.CI.Token(taggerAccount, 0)))
	m.edit("prune: true", "prune: false")
	m.endRuns(`status: "True"`)
	tasktest.Contains(t, m.wantParts(0, "waiting objects konflux", "warning mapping"), "ci/rare")
}

func promoteTo(admission string) func(*team) {
	return func(m *team) {
		m.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: ReleasePlanAdmission,
  metadata: {namespace: managed, name: own},
  spec: {origin: crt-redhat-acm-tenant, applications: [hypershift-operator]}}`)
		m.edit("promote: false", "promote: {target: managed, admission: "+admission+"}")
		m.apply(m.Konflux, "konflux")
		m.apply(m.Konflux, "konflux/accounts")
		m.apply(m.CI, "ci")
		m.must("credentials")
	}
}

func TestCheckFindsEachBrokenPart(t *testing.T) {
	const blocked = `metadata: {labels: {release.appstudio.openshift.io/block-releases: "true"}}`
	for name, c := range map[string]struct {
		spoil func(*team)
		code  int
		parts []string
	}{
		"a file edited by hand": {func(m *team) {
			tasktest.NoError(m.t, os.WriteFile(m.dir+"/ci/tagger.yaml", []byte(m.read("ci/tagger.yaml")+"#\n"), 0o600))
		}, 1, []string{"broken files"}},
		"a setting added on the cluster": {func(m *team) {
			m.Konflux.Patch("ReleasePlanAdmission", "spec: {data: {nightshift: {tag-image: {strict: false}}}}")
		}, 1, []string{"broken objects konflux"}},
		"a suspended CronJob": {func(m *team) { m.Konflux.Patch("CronJob", "spec: {suspend: true}") }, 1,
			[]string{"broken objects konflux"}},
		"what servers add": {func(m *team) {
			m.Konflux.Patch("CronJob", "{metadata: {labels: {a: b}}, spec: {suspend: false, failedJobsHistoryLimit: 1}}")
			m.Konflux.Patch("ServiceAccount", "secrets: [{name: dockercfg}]")
		}, 0, nil},
		"a blocked admission": {func(m *team) {
			m.Konflux.Patch("ReleasePlanAdmission", blocked)
		}, 0, []string{"warning objects konflux"}},
		"a blocked admission that hides a change": {func(m *team) {
			m.Konflux.Patch("ReleasePlanAdmission", blocked)
			m.Konflux.Delete("CronJob")
		}, 1, []string{"broken objects konflux"}},
		"a CronJob that was turned off": {func(m *team) {
			m.edit("prune: true", "prune: false")
			m.apply(m.Konflux, "konflux")
		}, 0, []string{"warning leftovers"}},
		"a promotion to an admission that is not there": {promoteTo("misspelt"), 1, []string{"broken promotion"}},
		"a promotion to one that is":                    {promoteTo("own"), 0, nil},
		"no Role for manual runs": {
			func(m *team) { m.Konflux.Delete("Role") }, 1, []string{"broken objects konflux/accounts"},
		},
		"another release": {func(m *team) {
			m.must("render --catalog " + m.pushCatalog("0.1.0"))
			m.apply(m.Konflux, "konflux")
		}, 1, []string{"broken catalog"}},
		"revoked tokens": {
			func(m *team) { m.CI.Delete("Secret") }, 1, []string{"broken credential tagger", "broken credential pruner"},
		},
		"an administrator": {func(m *team) { m.store(taggerSecret, m.CI.Kubeconfig(sandbox.AdminToken)) }, 1,
			[]string{"broken credential tagger"}},
		"spare rights": {func(m *team) {
			m.CI.Grant("bot", sandbox.Rule("*", "image.openshift.io", "*"))
			m.store(prunerSecret, m.CI.Kubeconfig("bot"))
		}, 0, []string{"warning credential pruner"}},
		"a short token": {func(m *team) { m.store(taggerSecret, m.CI.Kubeconfig(m.CI.Token(taggerAccount, time.Hour))) }, 0,
			[]string{"warning credential tagger"}},
		"an unwatched stream": {func(m *team) { m.Streams.Watch(sandbox.SampleStream, "") }, 1,
			[]string{"broken stream " + sandbox.SampleStream.String()}},
		"no Release": {func(m *team) { m.Konflux.Delete("Release") }, 3, []string{"unknown dry run"}},
		"only a pull request's Release": {func(m *team) {
			const pac = "pac.test.appstudio.openshift.io/"
			m.Konflux.Patch("Snapshot",
				fmt.Sprintf(`metadata: {labels: {%sevent-type: pull_request, %[1]spull-request: "1"}}`, pac))
		}, 3, []string{"unknown dry run"}},
		"a run that fails": {
			func(m *team) { m.endRuns(`status: "False", reason: Failed`) }, 1, []string{"broken dry run"},
		},
		"a run that times out": {
			func(m *team) { m.endRuns(`status: "False", reason: PipelineRunTimeout`) }, 3, []string{"unknown dry run"},
		},
		"a tenant's rights": {func(m *team) {
			m.Konflux.Grant("me", sandbox.Rule("get,list", "appstudio.redhat.com", "*"), sandbox.Rule("get", "", "secrets"),
				sandbox.Rule("get,create", "tekton.dev", "pipelineruns"))
			m.CI.Grant("me")
			m.logIn("me", "me")
		}, 0, []string{"unseen objects konflux/accounts", "unseen objects ci"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := switched(t)
			c.spoil(m)
			m.wantParts(c.code, c.parts...)
		})
	}
}
