package cli_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// clusters returns the flags that name a sandbox's two clusters.
func clusters(s *sandbox.Sandbox) string {
	return " --kubeconfig " + s.WriteFile("konflux", s.Konflux.Kubeconfig(sandbox.AdminToken)) +
		" --ci-kubeconfig " + s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken)) + " "
}

func jsonOf(objects ...any) (text string) {
	for _, object := range objects {
		text += string(tasktest.Must(json.Marshal(object)))
	}
	return text
}

func savedStream(s *sandbox.Sandbox) string {
	is := s.Streams.Get(sandbox.SampleStream)
	is.APIVersion, is.Kind = "image.openshift.io/v1", "ImageStream"
	return jsonOf(is)
}

func TestStatusFromEverySource(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.History(t)
	const all = `["candidate","verifying","skipped","Rejected","Accepted","import failed","Accepted"]`
	files := tasktest.Dir(t, map[string]string{
		"stream.json": savedStream(s), "payloads.json": jsonOf(s.CI.List("ReleasePayload")),
	})
	ci := s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken))
	byName := " -n hypershift --stream " + sandbox.SampleStream.Name
	accepted := sample.PushOperator(s.Registry, sample.Repository.Commits[118])
	for flags, want := range map[string]string{
		clusters(s): all, "-f " + files: all,
		"--kubeconfig " + ci + byName:      all,
		"--controller " + s.Controller.URL: `["verifying","Rejected","Accepted","Accepted"]`,
	} {
		tasktest.Equal(t, pick(output(t, "status -o json "+flags), "nightlies.#.state"), want)
		tasktest.Equal(t, output(t, "status --latest-accepted "+flags), accepted+"\n")
	}

	unjudged := nightshift(t, savedStream(s), "status -f -")
	tasktest.Contains(t, unjudged.Stdout, "unknown", "no releasepayloads are among the saved objects")
	tasktest.Lacks(t, unjudged.Stdout, "Accepted", "\x1b")
	nightshift(t, savedStream(s), "status -f - --latest-accepted").Failed(t, 1, "is unknown")
	tasktest.Contains(t, output(t, "status latest"+clusters(s)), "0.1.86-118-", "is Accepted")
	nightshift(t, "", "status --stream a/b"+clusters(s)).Failed(t, 1, "imagestream a/b does not exist")
}

func sampleTagIn(t *testing.T, state string) string {
	return gjson.Get(output(t, "status --sample -o json"), `nightlies.#(state=="`+state+`").tag`).Str
}

func TestStatusOfRejected(t *testing.T) {
	t.Parallel()
	tasktest.Contains(t, output(t, "status --sample", sampleTagIn(t, "Rejected")),
		"release-5.1-e2e-aks (blocking): Failed", "attempt 3: https://", "tested this nightly: yes",
		"(informing)", "tested this nightly: no",
		"Since "+sampleTagIn(t, "Accepted"), "#9359 OCPBUGS-4159: keep node labels")
}

func TestChangelogTakesEveryKindOfEnd(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.History(t)
	from, to := sample.Repository.Commits[118], sample.Repository.Commits[126]
	tasktest.Must(sample.Repository.Git("-c", "user.name=Test", "-c", "user.email=test@example.com",
		"tag", "-a", "-m", "old", "old", from))
	tasktest.Must(sample.Repository.Git("branch", "release/new", to))
	version0 := s.Git.Serve("old/server", sample.Repository.Dir, sandbox.GitOptions{Version0: true})
	for _, ends := range [][]string{
		{"latest", sampleTagIn(t, "Rejected")},
		{sample.PushOperator(s.Registry, from), sample.PushOperator(s.Registry, to)},
		{"latest", to[:7]},
		{from, to, "--repo", sample.GitURL},
		{"old", "release/new", "--repo", version0},
		{from[:9], "release/new", "--repo", sample.Repository.Dir},
	} {
		log := output(t, "changelog -o json"+clusters(s), ends...)
		tasktest.Equal(t, pick(log, "pullRequests.#.number"), "[9362,9361,9360,9359]")
	}
	nightshift(t, "", "changelog "+to+" latest"+clusters(s)).Failed(t, 1, "swap the two")
	nightshift(t, "", "changelog nope latest"+clusters(s)).Failed(t, 1, `"nope"`, "no such commit")
	tasktest.Equal(t, nightshift(t, "", "changelog a b").Code, 2)
}

func TestDoctorExitCodes(t *testing.T) {
	t.Parallel()
	tasktest.Contains(t, output(t, "doctor --sample"), "Nothing is broken")

	s, sample := tasktest.History(t)
	partial := nightshift(t, sample.Objects(), "doctor -f - -o json")
	partial.Failed(t, 3, "build is unknown")
	tasktest.Equal(t, pick(partial.Stdout, `links.#(state=="ok")#.name`), `["plan","admission","release"]`)

	s.Konflux.Patch("ReleasePlanAdmission", `spec: {applications: [other]}`)
	broken := nightshift(t, "", "doctor --stuck-after 1000000h -n "+sandbox.SampleNamespace+clusters(s))
	broken.Failed(t, 1, "admission: no ReleasePlanAdmission found")
	tasktest.Contains(t, broken.Stdout, "First broken link: admission\nCause: ", "\nRemedy: ")
}

func TestDoctorWarnsOfAHeldCluster(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	var holds konflux.Holds
	holds.Add("mc-1", "hotfix", "it keeps a hotfix", "widget/nightly:TAG")
	s.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: ReleasePlan,
 metadata: {namespace: ` + sandbox.SampleNamespace + `, name: hypershift-accepted,
  labels: {release.appstudio.openshift.io/auto-release: "false"}}, spec: {application: hypershift-operator}}`)
	s.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release,
 metadata: {namespace: ` + sandbox.SampleNamespace + `, name: promoted},
 spec: {releasePlan: hypershift-accepted, snapshot: hypershift-operator-118},
 status: {conditions: [{type: Released, status: "True"}], artifacts: ` + string(holds.Artifacts()) + `}}`)
	line := "doctor --stuck-after 1000000h --stale-after 1000000h -n " + sandbox.SampleNamespace + clusters(s)
	shown := nightshift(t, "", line)
	shown.Succeeded(t)
	tasktest.Contains(t, shown.Stdout+shown.Log, "did not reach mc-1: it keeps a hotfix",
		"--cluster mc-1 --nightly widget/nightly:TAG --force")
	asJSON := output(t, line, "-o", "json")
	tasktest.Equal(t, pick(asJSON, `links.#(name=="promotion").held.0.holds.0.clusters`), `["mc-1"]`)
}

func TestDoctorExitsZeroWithAWarningAndAnArchivedBuild(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	s.Konflux.Delete("PipelineRun")
	expiries := konflux.Expiries{"ci": time.Now().Add(48 * time.Hour)}
	s.Konflux.Patch("Release", "status: {artifacts: "+string(expiries.Artifacts())+"}")
	s.Konflux.Grant("maintainer", sandbox.Rule("get,list", "appstudio.redhat.com", "*"),
		sandbox.Rule("list", "tekton.dev", "*"))
	line := "doctor --stuck-after 1000000h --stale-after 1000000h -n " + sandbox.SampleNamespace +
		" --kubeconfig " + s.WriteFile("konflux", s.Konflux.Kubeconfig("maintainer")) +
		" --ci-kubeconfig " + s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken))

	healthy := nightshift(t, "", line)
	healthy.Succeeded(t)
	tasktest.Contains(t, healthy.Stdout+healthy.Log, "Nothing is broken", "Konflux archives", "--secret ci FILE")
	asJSON := output(t, line, "-o", "json")
	tasktest.Equal(t, pick(asJSON, `links.#(state=="unknown")#.name`), `["build","kubeconfig"]`)
	tasktest.Contains(t, pick(asJSON, `links.#(name=="kubeconfig").warning`), "--secret ci FILE")
	nightshift(t, "", line+" --component mistyped").Failed(t, 3, "the link freshness is unknown")
}

func TestGateLint(t *testing.T) {
	t.Parallel()
	nightshift(t, sandbox.SampleConfig, "gate lint -").Succeeded(t)
	nightshift(t, strings.Replace(sandbox.SampleConfig, "672h", "28d", 1), "gate lint -").Failed(t, 1, "expires")
	nightshift(t, "\ufeff"+sandbox.SampleConfig, "gate lint -").Failed(t, 1, "byte order mark")

	nowBlocking := strings.Replace(sandbox.SampleConfig, `"optional": true, `, "", 1)
	dir := tasktest.Dir(t, map[string]string{"base": sandbox.SampleConfig, "new": nowBlocking})
	report := output(t, "gate lint -o json "+dir+"/new --base "+dir+"/base")
	tasktest.Equal(t, pick(report, "findings.#.[severity,path]"), `[["warning","verify.release-5.0-e2e-aks"]]`)
}

func TestChangelogReadsRevisionsAsGitDoes(t *testing.T) {
	t.Parallel()
	checkout := tasktest.Dir(t, map[string]string{"docs/index.md": ""})
	git := []string{"-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.com"}
	tasktest.Command(t, nil, "git", append(git, "init", "-q")...)
	for _, subject := range []string{"Begin", "Second (#2)", "OCPBUGS-3,OCPBUGS-3: third (#3)"} {
		tasktest.Command(t, nil, "git", append(git, "commit", "-q", "--allow-empty", "-m", subject)...)
	}
	log := output(t, "changelog -o json HEAD~1 HEAD --repo "+checkout+"/docs")
	tasktest.Equal(t, pick(log, "pullRequests.#.[number,issues]"), `[[3,["OCPBUGS-3"]]]`)
}

func TestSavedStreamWithoutANamespaceKeepsItsVerdicts(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	stream := s.Streams.Get(sandbox.SampleStream)
	stream.APIVersion, stream.Kind, stream.Namespace = "image.openshift.io/v1", "ImageStream", ""
	payloads := s.CI.List("ReleasePayload")
	for _, payload := range payloads {
		payload.SetNamespace("")
	}
	outcome := nightshift(t, jsonOf(stream, payloads), "status latest -f -")
	outcome.Succeeded(t, "a saved ImageStream has no namespace, so hypershift is assumed")
	tasktest.Contains(t, outcome.Stdout, "is Accepted")

	const empty = "{apiVersion: image.openshift.io/v1, kind: ImageStream, metadata: {name: widget}}"
	nightshift(t, empty, "status -f - --stream ci/widget").Succeeded(t, "so ci is assumed")
}

func TestAMixedStreamNeedsAComponent(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	newest := sampleTagIn(t, "Accepted")
	stream := s.Streams.Get(sandbox.SampleStream)
	for _, tag := range stream.Spec.Tags {
		if tag.Name == newest {
			maps.Copy(tag.Annotations, nightly.Origin{Component: "cli"}.Annotations())
		}
	}
	s.Streams.Put(stream)
	for _, line := range []string{"status --latest-accepted", "rollout configmap --cluster a --nightly latest"} {
		nightshift(t, "", line+clusters(s)).Failed(t, 1, "holds several components", "name one with --component")
	}
	tasktest.Contains(t, output(t, "status latest --component cli"+clusters(s)), newest)
	tasktest.Lacks(t, output(t, "status latest --component hypershift-operator-main"+clusters(s)), newest)
	tasktest.Equal(t, pick(output(t, "status -o json --component cli"+clusters(s)), "nightlies.#"), "1")
	nightshift(t, "", "status --component typo"+clusters(s)).Failed(t, 1, "no nightly of typo, only of cli")
}

func TestStatusShowsWhichNightshiftMadeTheTag(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	tasktest.Lacks(t, output(t, "status latest"+clusters(s)), "by nightshift")
	stream := s.Streams.Get(sandbox.SampleStream)
	for _, tag := range stream.Spec.Tags {
		tag.Annotations["nightshift.hypershift.openshift.io/version"] = "0.2.0+3f9c1e07ab52"
	}
	s.Streams.Put(stream)
	tasktest.Contains(t, output(t, "status latest"+clusters(s)), "by nightshift 0.2.0+3f9c1e07ab52")
	tasktest.Equal(t, pick(output(t, "status latest -o json"+clusters(s)), "taggedBy"), `"0.2.0+3f9c1e07ab52"`)
}
