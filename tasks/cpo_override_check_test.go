package tasks_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// entry returns a file with one override, on line 4.
func entry(image string) string {
	return fmt.Sprintf("platforms:\n  aws:\n    overrides:\n    - {version: 4.20.1, cpoImage: %q}\n", image)
}

func publicKey() string {
	key := tasktest.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	block := &pem.Block{Type: "PUBLIC KEY", Bytes: tasktest.Must(x509.MarshalPKIXPublicKey(key.Public()))}
	return string(pem.EncodeToMemory(block))
}

// An overridesCase is one run of the task in the Pipeline, and how it should end.
type overridesCase struct {
	// file is the overrides file, if there is one. settings is the inside of the task's JSON object.
	file, settings string
	gitDown        bool

	code int
	// results are the verdict, the numbers of errors and of warnings, and the result in TEST_OUTPUT.
	results string
	// phrase is in the log.
	phrase string
}

func (n overridesCase) run(t *testing.T) tasktest.Outcome {
	files := map[string]string{"README.md": "hello"}
	if n.file != "" {
		files[sandbox.OverridesPath] = n.file
	}
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{Files: files}))
	s := tasktest.Sandbox(t)
	url := s.Git.Serve("repo", repository.Dir, sandbox.GitOptions{})
	if n.gitDown {
		s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
			sandbox.ServerError.Inflict(w, r, next)
		})
	}
	source := fmt.Sprintf(`{"git": {"url": %q, "revision": %q}}`, url, repository.Tip())
	dir := tasktest.Dir(t, map[string]string{
		"data.json":     `{"nightshift": {"cpo-override-check": {` + n.settings + `}}}`,
		"snapshot.json": `{"components": [{"name": "operator", "source": ` + source + `}]}`,
	})
	return runTask(t, "cpo-override-check", nil, "--dataDir="+dir, "--snapshotPath=snapshot.json", "--dataPath=data.json")
}

func TestCPOOverrideCheck_InTheNightly(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	good := entry(s.Registry.Push("team/good", sandbox.CPOImage("4.20")))
	amd64Only := entry(s.Registry.Push("team/cpo", sandbox.Image{Labels: sandbox.CPOImage("4.20").Labels}))
	const broken = "platforms: {AWS: {}}"
	for name, n := range map[string]overridesCase{
		"good": {file: good, results: "pass 0 0 SUCCESS"},
		"empty": {
			file:    "platforms: {aws: null, azure: {overrides: null}}",
			results: "pass 0 0 SUCCESS", phrase: "the operator gets no overrides",
		},
		"no file": {results: "skipped 0 0 SKIPPED", phrase: "Skipped component operator"},
		"required": {
			settings: `"required": true`,
			code:     1, results: "fail 0 0 FAILURE", phrase: "the admission requires one",
		},
		"disabled": {
			file: broken, gitDown: true, settings: `"enabled": false`,
			results: "skipped 0 0 SKIPPED", phrase: "the setting enabled is false",
		},
		"disabled and required": {
			file: good, settings: `"enabled": false, "required": true`,
			code: 1, results: "fail 0 0 ERROR", phrase: "contradict each other",
		},
		"another path": {file: broken, settings: `"path": "other.yaml"`, results: "skipped 0 0 SKIPPED"},
		"broken":       {file: broken, code: 1, results: "fail 1 0 FAILURE", phrase: "overrides.yaml:1: error unknown-key"},
		"report only":  {file: broken, settings: `"failOn": "never"`, results: "fail 1 0 FAILURE", phrase: "do not block"},
		"old hotfix":   {file: amd64Only, results: "pass 0 1 WARNING", phrase: "lacks linux/arm64"},
		"on warnings":  {file: amd64Only, settings: `"failOn": "warning"`, code: 1, results: "fail 0 1 FAILURE"},
		"raised": {
			file: amd64Only, settings: `"rules": [{"rule": "missing-architecture", "severity": "error"}]`,
			code: 1, results: "fail 1 0 FAILURE",
		},
		"YAML's off": {
			file: amd64Only, settings: `"rules": [{"rule": "missing-architecture", "severity": false}]`,
			results: "pass 0 0 SUCCESS",
		},
		"misspelt rule": {
			settings: `"rules": [{"rule": "unsignd", "severity": "off"}]`,
			code:     1, results: "fail 0 0 ERROR", phrase: `the nearest is "unsigned"`,
		},
		"key as a path": {
			file: good, settings: `"publicKeys": ["cosign.pub"]`,
			code: 1, results: "fail 0 0 ERROR", phrase: "is not PEM",
		},
		"not pushed yet": {
			file: entry(s.Registry.Host + "/team/good:later"), settings: fmt.Sprintf(`"publicKeys": [%q]`, publicKey()),
			code: 1, results: "fail 1 2 FAILURE", phrase: "error unsigned",
		},
		"outage":        {gitDown: true, code: 3, results: "fail 0 0 ERROR"},
		"outage, never": {gitDown: true, settings: `"failOn": "never"`, results: "skipped 0 0 SKIPPED"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outcome := n.run(t)
			if n.code == 0 {
				outcome.Succeeded(t, n.phrase)
			} else {
				outcome.Failed(t, n.code, n.phrase)
			}
			r := outcome.Results
			got := []string{r["verdict"], r["errors"], r["warnings"], gjson.Get(r["TEST_OUTPUT"], "result").Str}
			tasktest.Equal(t, strings.Join(got, " "), n.results)
			tasktest.Equal(t, gjson.Get(r["TEST_OUTPUT"], "successes").Int() == 1, r["verdict"] == "pass")
		})
	}
}

// checkOffline runs the task on a file named a,b.yaml, with an empty base.
func checkOffline(t *testing.T, file string, args ...string) tasktest.Outcome {
	dir := tasktest.Dir(t, map[string]string{"a,b.yaml": file, "base.yaml": ""})
	files := []string{"--offline", "--file", filepath.Join(dir, "a,b.yaml"), "--base", filepath.Join(dir, "base.yaml")}
	return runTask(t, "cpo-override-check", nil, append(files, args...)...)
}

func TestCPOOverrideCheck_Outputs(t *testing.T) {
	t.Parallel()
	file := entry("example.com/cpo:new")
	text := checkOffline(t, file).Stdout
	tasktest.Equal(t, strings.Split(text, "\n")[0], "aws 4.20.1: added example.com/cpo:new")
	tasktest.Contains(t, text, "a,b.yaml:4: warning tag-not-digest: aws 4.20.1:", "were skipped")

	github := checkOffline(t, file, "--output=github").Stdout
	tasktest.Contains(t, github, "a%2Cb.yaml,line=4,title=tag-not-digest::aws 4.20.1", "::notice ")

	outcome := checkOffline(t, file, "--output=json", "--trusted-repositories=example.com/cpo",
		"--rules=tag-not-digest=error", "--rules=changed-but-untested=off=example.com/cpo")
	outcome.Failed(t, 1, "tag-not-digest")
	picked := gjson.Get(outcome.Stdout, "[verdict,findings.#.rule,findings.0.[severity,platform,versions,line]]|@ugly")
	tasktest.Equal(t, picked.Raw, `["fail",["tag-not-digest","no-testing"],["error","aws",["4.20.1"],4]]`)
}

// GitHub reads standard error as well as standard output.
func TestCPOOverrideCheck_TheFileGivesNoWorkflowCommand(t *testing.T) {
	t.Parallel()
	file := entry("x\n::stop-commands::a ##[stop-commands]b")
	outcomes := []tasktest.Outcome{overridesCase{file: file}.run(t)}
	for _, output := range []string{"text", "github", "json"} {
		outcomes = append(outcomes, checkOffline(t, file, "--output="+output))
	}
	for _, outcome := range outcomes {
		outcome.Failed(t, 1, "bad-image")
		tasktest.Lacks(t, outcome.Stdout+outcome.Log, "\n::stop-commands", "##[")
	}
}

func TestCPOOverrideCheck_FilesThatFlagsName(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	file := s.WriteFile("overrides.yaml", []byte(entry(s.Registry.Push("team/cpo", sandbox.CPOImage("4.20")))))
	key := s.WriteFile("cosign.pub", []byte(publicKey()))
	missing := filepath.Join(t.TempDir(), "missing")

	runTask(t, "cpo-override-check", nil, "--file", file, "--public-keys", key).Failed(t, 1, "error unsigned")
	runTask(t, "cpo-override-check", nil, "--file", file, "--public-keys", missing).Failed(t, 1, "reading a public key")
	runTask(t, "cpo-override-check", nil, "--file", file, "--base", missing).Failed(t, 1, missing)
	runTask(t, "cpo-override-check", nil, "--file", file, "--enabled=false").Failed(t, 1, "remove one")
	runTask(t, "cpo-override-check", nil, "--file", missing).Failed(t, 1, missing)
	tasktest.Contains(t, runTask(t, "cpo-override-check", nil, "--file=-").Stdout, "pass: the operator gets no overrides")
}
