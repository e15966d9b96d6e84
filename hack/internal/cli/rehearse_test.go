package cli_test

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var sampleTag = regexp.MustCompile(
	`hypershift/hypershift-operator-main-nightly:0\.1\.86-148-g[0-9a-f]{10}\.nightly-\d{4}-\d\d-\d\d-\d{6}\n`)

// plainPipeline is the nightly's, without what a fork has added.
var plainPipeline = string(tasktest.Must(os.ReadFile(root + "hack/internal/catalog/testdata/plain-pipeline.yaml")))

func wantSampleTag(t *testing.T, printed string) {
	t.Helper()
	if !sampleTag.MatchString(printed) {
		t.Errorf("there is no tag in:\n%s", printed)
	}
}

func TestAMisspeltSectionIsRefusedAndNotAlsoCalledHarmless(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	s.Konflux.Patch("ReleasePlanAdmission", `spec: {data: {nightshift: {tag-imgae: {strict: true}}}}`)
	outcome := nightshift(t, "", "rehearse --release "+sample.References.Release+konfluxOf(s),
		"-p", "ociStorage="+s.Registry.Host+"/real")
	outcome.Failed(t, 1, "nightshift.tag-imgae", "nightshift.tag-image")
	tasktest.Lacks(t, outcome.Stdout+outcome.Log, "no effect")
}

func TestRehearseSampleInACheckout(t *testing.T) {
	if !tasktest.Long() {
		t.Skip("it builds the tasks three times: set NIGHTSHIFT_LONG_TESTS")
	}
	t.Chdir(root)
	printed := output(t, "rehearse")
	wantSampleTag(t, printed)
	tasktest.Equal(t, strings.Count(printed, "  succeeded  ") >= 5, true)
	tasktest.Contains(t, printed, "verdict: pass")
	plain := nightshift(t, plainPipeline, "rehearse --pipeline -")
	plain.Succeeded(t)
	tasktest.Lacks(t, plain.Stdout, "WARNING")

	report := output(t, "rehearse -o json --skip cpo-override-check -p dryRun=true -p destinationImagestream=me/scratch")
	tasktest.Equal(t, pick(report, `tasks.#(name=="cpo-override-check").outcome`), `"skipped"`)
	tasktest.Equal(t, pick(report, "tags.#.imagestream"), `["me/scratch"]`)
}

func TestRehearseLiveReleaseWritesNothing(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	s.Konflux.Patch("Release", `status: {conditions: [{type: Released, status: "True"}],
	  managedProcessing: {pipelineRun: a/first}, managedPipelineAttempts: [{pipelineRun: a/first}]}`)
	s.Konflux.Patch("ReleasePlanAdmission", `spec: {data: {nightshift: {notify: {strict: true}}}}`)
	s.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server != "git" && r.Method != http.MethodGet && r.Method != http.MethodHead {
			t.Errorf("%s got %s %s", server, r.Method, r.URL)
		}
		next.ServeHTTP(w, r)
	})
	line := "rehearse --release " + sample.References.Release + konfluxOf(s)
	printed := output(t, line, "-p", "ociStorage="+s.Registry.Host+"/real")
	wantSampleTag(t, printed)
	tasktest.Contains(t, printed, "nightshift.notify names no task")

	run, err := tekton.Parse[pipelinev1.PipelineRun](t.Context(), []byte(output(t, line, "--print-pipelinerun")))
	tasktest.NoError(t, err)
	want := sample.References.Params()
	want["dryRun"] = "true"
	tasktest.Equal(t, tekton.Values(run.Spec.Params), want)
	tasktest.Equal(t, run.Spec.PipelineRef, nil)
	tasktest.Equal(t, run.Spec.PipelineSpec.Tasks[0].Name, "verify-access-to-resources")
}

// The shipped samples, with a Snapshot whose repository is read from a checkout.
func TestRehearseShippedSamples(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	url := s.Git.URL + "/not-served"
	snapshot := strings.Replace(string(tasktest.Must(json.Marshal(s.Konflux.List("Snapshot")))), sample.GitURL, url, 1)
	outcome := nightshift(t, snapshot, "rehearse -f - -f "+root+"pipelines/nightly-release-tag/samples",
		"--git", url+"="+sample.Repository.Dir)
	outcome.Succeeded(t)
	wantSampleTag(t, outcome.Stdout)
}

func TestRehearseFailures(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	badOverrides := sandbox.Commit{Files: map[string]string{sandbox.OverridesPath: "platforms: {AWS: {}}"}}
	broken := tasktest.Must(sandbox.NewRepository(t.TempDir(), badOverrides))
	for complaint, edit := range map[string]*strings.Replacer{
		"task apply-mapping failed: Resulting snapshot contains 0 components": strings.NewReplacer(
			"{name: hypershift-operator-main,", "{name: operator,"),
		"release-version must be text, not a YAML number; put it in quotes": strings.NewReplacer(
			"main-nightly}", "main-nightly, release-version: 1.10}"),
		"which no task reads: write nightshift.cpo-override-check": strings.NewReplacer(
			"  data:\n", "  data:\n    nightshift: {cpo-overide-check: {trustedRepositories: [example.com/a]}}\n"),
		"did you mean release-version?": strings.NewReplacer("main-nightly}", "main-nightly, releaseVersion: 1.0.0}"),
		"would never get a verdict": strings.NewReplacer(
			"main-nightly}", "main-nightly, release-version: 1.0.0-rc.1}"),
		"only well-formed http and https URLs": strings.NewReplacer(sample.GitURL, sample.Repository.Dir),
		"task cpo-override-check failed": strings.NewReplacer(
			sample.GitURL, s.Git.Serve("broken", broken.Dir, sandbox.GitOptions{}), sample.Repository.Tip(), broken.Tip()),
	} {
		outcome := nightshift(t, edit.Replace(sample.Objects()), "rehearse -f -")
		outcome.Failed(t, 1, complaint)
		tasktest.Contains(t, outcome.Stdout, "Nothing would be published")
	}
	nightshift(t, "", "rehearse -p ociStorage=empty").Failed(t, 1, "task apply-mapping failed", "cannot work across pods")
	nightshift(t, "", "rehearse --skip apply-mapping").Failed(t, 1, "needs the result sourceDataArtifact of apply-mapping")
}

func TestRehearseRefusesWhatItDoesNotModel(t *testing.T) {
	t.Parallel()
	for feature, addition := range map[string]string{
		"matrix":     "      matrix: {params: [{name: orasOptions, value: [a, b]}]}\n",
		"workspaces": "  workspaces: [{name: data}]\n",
	} {
		outcome := nightshift(t, plainPipeline+addition, "rehearse --pipeline -")
		outcome.Failed(t, 1, "uses "+feature+", which a rehearsal does not model")
	}
}

func TestRehearseWarnsOfWhatWouldBeIgnored(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	const blocked = `release.appstudio.openshift.io/block-releases: "true"`
	objects := strings.NewReplacer(
		"  data:\n", "  data:\n    nightshift: {verify-access: {strict: true}}\n",
		"name: hypershift-nightly}\nspec:\n  applications",
		"name: hypershift-nightly, labels: {"+blocked+"}}\nspec:\n  applications")
	outcome := nightshift(t, objects.Replace(sample.Objects()), "rehearse -f - --git", s.Git.URL+"/other="+t.TempDir())
	tasktest.Contains(t, outcome.Stdout, "is taken to be empty and watched", "blocks releases", "nightshift.verify-access",
		"--git names "+s.Git.URL+"/other")
	shouted := strings.Replace(sample.Objects(), "kind: Release\n", "kind: RELEASE\n", 1)
	nightshift(t, shouted, "rehearse -f -").Failed(t, 1, "kind RELEASE")
}

func TestRehearseFindsALoginWhereverPodmanWould(t *testing.T) {
	s, sample := tasktest.Sample(t)
	s.Registry.RequireLogin("user", "made-up-password")
	config := tasktest.Dir(t, map[string]string{"containers/auth.json": `{"auths": {}}`})
	home := tasktest.Dir(t, map[string]string{
		".docker/config.json": string(sandbox.AuthFile(s.Registry.Host, "user", "made-up-password")),
	})
	t.Setenv("AUTHFILE", "")
	t.Setenv("XDG_CONFIG_HOME", config)
	t.Setenv("HOME", home)
	outcome := nightshift(t, sample.Objects(), "rehearse -f -")
	outcome.Succeeded(t)
	wantSampleTag(t, outcome.Stdout)
}

func TestRehearseSaysWhyAnOlderCommitIsSkipped(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.History(t)
	older := sample.Repository.Commits[118]
	snapshots := slices.DeleteFunc(s.Konflux.List("Snapshot"), func(o *unstructured.Unstructured) bool {
		return kube.RefOf(o).String() != sample.References.Snapshot
	})
	saved := jsonOf(snapshots, s.Konflux.List("ReleasePlan"), s.Konflux.List("ReleasePlanAdmission"))
	outcome := nightshift(t, strings.ReplaceAll(saved, sample.Repository.Tip(), older)+savedStream(s), "rehearse -f -")
	outcome.Succeeded(t)
	tasktest.Contains(t, outcome.Stdout, "older than that of the newest nightly", "Nothing would be published")
}

func TestRehearseRefusesADestinationThatIsNotAmongTheSavedStreams(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.Sample(t)
	saved := jsonOf(s.Konflux.List("Snapshot"), s.Konflux.List("ReleasePlan"), s.Konflux.List("ReleasePlanAdmission"))
	misspelt := strings.ReplaceAll(saved, "main-nightly", "main-nighty")
	nightshift(t, misspelt+savedStream(s), "rehearse -f -").Failed(t, 1, "no release controller watches")
}
