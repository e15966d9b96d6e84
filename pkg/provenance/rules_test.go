package provenance_test

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox"
)

// A way is one way for a build to be right or wrong.
type way struct {
	build func(*fixture)
	// rule is the one that is broken, if any, and found is part of the refusal.
	rule, found string
}

func annotated(pairs ...string) func(*fixture) {
	return func(f *fixture) {
		f.annotate(pairs...)
		f.finish()
	}
}

func fromUI(pairs ...string) func(*fixture) {
	return func(f *fixture) {
		f.run.FromUI = true
		annotated(pairs...)(f)
	}
}

func replaced(pairs ...string) func(*fixture) { return func(f *fixture) { f.finish(pairs...) } }

const fork = "https://example.com/someone/operator"

var ways = map[string]way{
	"a push to main":        {annotated(), "", ""},
	"a retest of main":      {annotated("event-type", "retest-all-comment", "source-branch", "main"), "", ""},
	"only the needed facts": {annotated("event-type", "", "branch", "", "repo-url", "", "sha", ""), "", ""},
	"the tip":               {func(f *fixture) { f.builtFrom(tip); f.finish() }, "", ""},
	"a URL in another form": {func(f *fixture) {
		f.component.Source.Git.URL += ".git/"
		f.finish("/team/", "/Team/")
	}, "", ""},
	"a URL that ended in a slash": {func(f *fixture) { f.run.GitURL += "/"; f.finish() }, "", ""},
	"an old type of run": {
		replaced("tekton.dev/v1/", "tekton.dev/v1beta1/", `"pipelineSpec"`, `"pipelineRef"`), "", "",
	},
	"a build of a tag": {func(f *fixture) {
		f.builtFrom(tagged)
		annotated("source-branch", "refs/tags/v0.1.7", "branch", "refs/tags/v0.1.7")(f)
	}, "", ""},
	"a good run among others": {func(f *fixture) {
		f.attest("slsa.dev/provenance", "spdx.dev/Document")
		f.finish()
		f.run.Failed = true
		f.attest()
	}, "", ""},

	"no entry": {func(f *fixture) {
		f.finish()
		f.component.Name = "other"
	}, "entry", "entries for: operator"},
	"an image by tag": {func(f *fixture) {
		f.component.ContainerImage = f.gate.Settings.Builds[0].Image + ":v1"
	}, "image", ":v1"},
	"a branch in the Snapshot": {func(f *fixture) {
		f.finish()
		f.component.Source.Git.Revision = "main"
	}, "snapshot", `"main"`},
	"a fork in the Snapshot": {func(f *fixture) { f.finish(); f.component.Source.Git.URL = fork }, "snapshot", fork},
	"another tenant's image": {func(f *fixture) {
		f.run.Image = f.servers.Registry.Push("tenant/operator-2", sandbox.Image{})
		f.component.ContainerImage = f.run.Image
		f.finish()
	}, "image", "tenant/operator-2@"},

	"no signature": {func(f *fixture) { f.attest() }, "signature", "none that the key verifies"},
	"another key's signature": {func(f *fixture) {
		f.attest()
		sandbox.NewChains(f.servers.Registry).Sign(f.run.Image)
	}, "signature", "none that the key verifies"},
	"a signature from another repository": {func(f *fixture) {
		other := f.servers.Registry.Push("other/operator", sandbox.Image{})
		f.Sign(other)
		copyAttached(f.T, other, f.run.Image, ".sig")
		f.attest()
	}, "signature", "/other/operator"},

	"no attestation": {func(f *fixture) { f.Sign(f.run.Image) }, "attestation", "none that the key verifies"},
	"another key's attestation": {func(f *fixture) {
		f.Sign(f.run.Image)
		sandbox.NewChains(f.servers.Registry).Attest(f.run.Image, f.run.Statement())
	}, "attestation", "none that the key verifies"},
	"an SBOM":   {replaced("slsa.dev/provenance", "spdx.dev/Document"), "attestation", "spdx.dev"},
	"a TaskRun": {replaced("v1/PipelineRun", "v1/TaskRun", `"pipelineSpec"`, `"taskSpec"`), "attestation", "found one "},

	"a subject in another repository": {replaced("/tenant/operator", "/other/operator"), "subject", "/other/operator@"},
	"another image's attestation": {func(f *fixture) {
		ours := f.run.Image
		f.run.Image = f.servers.Registry.Push("tenant/operator", sandbox.Image{Env: []string{"OTHER=1"}})
		f.Attest(ours, f.run.Statement())
		f.Sign(ours)
	}, "subject", "found 127.0.0.1"},

	"another commit": {func(f *fixture) { f.run.Commit = f.commits[start]; f.finish() }, "source", "/team/operator at"},
	"a fork's source": {func(f *fixture) {
		f.annotate("source-repo-url", f.run.GitURL, "repo-url", f.run.GitURL)
		f.run.GitURL = fork
		f.finish()
	}, "source", fork + " at"},
	"the commit is only a task's": {func(f *fixture) {
		f.run.Commit = f.commits[start]
		f.finish("https://example.com/tasks", f.run.GitURL, "4fceb2416020011e794105f113a3913ef659c8ee", f.commits[merged])
	}, "source", ""},
	"the commit is only a task's, and no event tells": {func(f *fixture) {
		f.run.Commit = f.commits[start]
		f.annotate("sha", "")
		f.finish("https://example.com/tasks", f.run.GitURL, "4fceb2416020011e794105f113a3913ef659c8ee", f.commits[merged])
	}, "source", ""},

	"a run made by hand":   {annotated("source-branch", ""), "ref", "without the annotations"},
	"no source repository": {annotated("source-repo-url", ""), "ref", "without the annotations"},
	"a fork's main": {
		annotated("source-repo-url", fork, "event-type", "retest-all-comment"), "ref", "in the fork " + fork,
	},
	"started in the UI":               {fromUI(), "", ""},
	"a fork's, from the UI":           {fromUI("repo-url", fork), "ref", "in the fork " + fork},
	"a fork's branch, from the UI":    {fromUI("source-repo-url", fork), "ref", "in the fork " + fork},
	"another branch, from the UI":     {fromUI("source-branch", "topic", "branch", "topic"), "ref", "a build of topic"},
	"an unmerged commit, from the UI": {func(f *fixture) { f.builtFrom(proposed); fromUI()(f) }, "reachable", ""},
	"a pull request":                  {annotated("event-type", "pull_request"), "ref", "a pull request"},
	"a retest of one": {
		annotated("event-type", "retest-all-comment", "branch", "release"), "ref", "a pull request",
	},
	"one into a fork":       {annotated("event-type", "retest-all-comment", "repo-url", fork), "ref", "a pull request"},
	"another branch":        {annotated("source-branch", "refs/heads/topic"), "ref", "a build of refs/heads/topic"},
	"a tag called main":     {annotated("source-branch", "refs/tags/main"), "ref", "a build of refs/tags/main"},
	"a tag that is not one": {annotated("source-branch", "refs/tags/v0.2.0"), "ref", "a build of refs/tags/v0.2.0"},
	"a merge queue": {func(f *fixture) {
		f.gate.Settings.Builds[0].Refs = []string{"main", "*/*/*"}
		annotated("source-branch", "refs/heads/gh-readonly-queue/main/pr-1")(f)
	}, "ref", "the merge queue"},

	"a failed task": {func(f *fixture) {
		f.run.Failed = true
		f.finish()
	}, "tasks", `task "scan" with the status Failed`},
	"no tasks":    {replaced(`"tasks"`, `"none"`, `"pipelineTask"`, `"none"`), "tasks", "no list of its tasks"},
	"no statuses": {replaced(`"status"`, `"none"`, `"content"`, `"none"`), "tasks", "the status unknown"},
	"two runs, each half right": {func(f *fixture) {
		f.run.Failed = true
		f.finish()
		f.run.Failed = false
		annotated("source-repo-url", fork)(f)
	}, "tasks", `"scan"`},

	"a run that lies about its branch": {func(f *fixture) {
		f.builtFrom(proposed)
		f.finish()
	}, "reachable", "not an ancestor"},
	"a commit that is only in the merge queue": {func(f *fixture) {
		f.gate.Settings.Builds[0].Refs = []string{"main", "*/*/*"}
		f.builtFrom(proposed)
		f.finish()
	}, "reachable", "not an ancestor"},
	"a branch that is gone": {func(f *fixture) {
		f.gate.Settings.Builds[0].Refs = []string{"gone"}
		annotated("source-branch", "gone")(f)
	}, "reachable", "no such ref"},
}

func testEachWay(t *testing.T, versions map[string]bool, prepare func(*fixture)) {
	for name, way := range ways {
		for version, slsa1 := range versions {
			t.Run(name+" in "+version, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t)
				f.run.SLSA1 = slsa1
				prepare(f)
				way.build(f)
				f.want(way.rule, way.found)
			})
		}
	}
}

func TestEachWayOfBeingWrong(t *testing.T) {
	testEachWay(t, map[string]bool{"v0.2": false, "v1": true}, func(*fixture) {})
}
