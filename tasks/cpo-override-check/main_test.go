package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestMain(m *testing.M) { tasktest.Main(m, main) }

func entry(image string) string {
	return fmt.Sprintf("platforms:\n  aws:\n    overrides:\n    - {version: 4.20.1, cpoImage: %q}\n", image)
}

func TestInTheNightly(t *testing.T) {
	s := tasktest.Sandbox(t)
	good, amd64Only := s.Registry.Push("team/good", sandbox.CPOImage("4.20")), s.Registry.Push("team/cpo", sandbox.Image{Labels: sandbox.CPOImage("4.20").Labels})
	for name, c := range map[string]struct {
		file, settings  string
		gitDown         bool
		code            int
		results, phrase string
	}{
		"good":          {file: entry(good), results: "pass 0 0 SUCCESS"},
		"empty":         {file: "platforms: {aws: null, azure: {overrides: null}}", results: "pass 0 0 SUCCESS", phrase: "the operator gets no overrides"},
		"no file":       {results: "skipped 0 0 SKIPPED", phrase: "Skipped component operator"},
		"required":      {settings: `"required": true`, code: 1, results: "fail 0 0 FAILURE", phrase: "the admission requires one"},
		"broken":        {file: "platforms: {AWS: {}}", code: 1, results: "fail 1 0 FAILURE", phrase: `overrides.yaml:1: error unknown-key`},
		"report only":   {file: "platforms: {AWS: {}}", settings: `"failOn": "never"`, results: "fail 1 0 FAILURE"},
		"old hotfix":    {file: entry(amd64Only), results: "pass 0 1 WARNING", phrase: "lacks linux/arm64"},
		"on warnings":   {file: entry(amd64Only), settings: `"failOn": "warning"`, code: 1, results: "fail 0 1 FAILURE"},
		"raised":        {file: entry(amd64Only), settings: `"rules": [{"rule": "missing-architecture", "severity": "error"}]`, code: 1, results: "fail 1 0 FAILURE"},
		"YAML's off":    {file: entry(amd64Only), settings: `"rules": [{"rule": "missing-architecture", "severity": false}]`, results: "pass 0 0 SUCCESS"},
		"misspelt rule": {settings: `"rules": [{"rule": "unsignd", "severity": "off"}]`, code: 1, results: "fail 0 0 ERROR", phrase: `the nearest is "unsigned"`},
		"key as a path": {file: entry(good), settings: `"publicKeys": ["cosign.pub"]`, code: 1, results: "fail 0 0 ERROR", phrase: "is not PEM"},
		"outage":        {gitDown: true, code: 3, results: "fail 0 0 ERROR"},
		"outage, never": {gitDown: true, settings: `"failOn": "never"`, results: "skipped 0 0 SKIPPED"},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"README.md": "hello"}
			if c.file != "" {
				files[sandbox.OverridesPath] = c.file
			}
			repository, git := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{Files: files})), tasktest.Sandbox(t)
			dir := tasktest.Dir(t, map[string]string{
				"data.json": `{"nightshift": {"cpo-override-check": {` + c.settings + `}}}`,
				"snapshot.json": fmt.Sprintf(`{"components": [{"name": "operator", "source": {"git": {"url": %q, "revision": %q}}}]}`,
					git.Git.Serve("repo", repository.Dir, sandbox.GitOptions{}), repository.Tip()),
			})
			if c.gitDown {
				git.Close()
			}
			outcome := tasktest.Run(t, nil, "--dataDir="+dir, "--snapshotPath=snapshot.json", "--dataPath=data.json")
			if c.code == 0 {
				outcome.Succeeded(t, c.phrase)
			} else {
				outcome.Failed(t, c.code, c.phrase)
			}
			r := outcome.Results
			tasktest.Equal(t, strings.Join([]string{r["verdict"], r["errors"], r["warnings"], gjson.Get(r["TEST_OUTPUT"], "result").Str}, " "), c.results)
		})
	}
}

func TestOutputs(t *testing.T) {
	dir := tasktest.Dir(t, map[string]string{"a,b.yaml": entry("example.com/cpo:new"), "base.yaml": "", "bad.yaml": entry("x\n::error::100%")})
	file := filepath.Join(dir, "a,b.yaml")
	run := func(args ...string) tasktest.Outcome {
		return tasktest.Run(t, nil, append([]string{"--offline", "--file", file, "--base", filepath.Join(dir, "base.yaml")}, args...)...)
	}
	text := run().Stdout
	tasktest.Equal(t, strings.Split(text, "\n")[0], "aws 4.20.1: added example.com/cpo:new")
	tasktest.Contains(t, text, file+":4: warning tag-not-digest: aws 4.20.1:", "were skipped")
	tasktest.Contains(t, run("--output=github").Stdout, "a%2Cb.yaml,line=4,title=tag-not-digest::aws 4.20.1", "::notice ")
	tasktest.Lacks(t, run("--output=github", "--file", filepath.Join(dir, "bad.yaml")).Stdout, "\n::error::")

	outcome := run("--output=json", "--rules=tag-not-digest=error", "--rules=changed-but-untested=off=example.com/cpo", "--trusted-repositories=example.com/cpo")
	outcome.Failed(t, 1, "tag-not-digest")
	tasktest.Equal(t, gjson.Get(outcome.Stdout, "[verdict,findings.#.rule,findings.0.[severity,platform,versions,line]]|@ugly").Raw,
		`["fail",["tag-not-digest","no-testing"],["error","aws",["4.20.1"],4]]`)
}
