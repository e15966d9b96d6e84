package tasks_test

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

var teamStream = kube.Ref{Namespace: "team", Name: "nightly"}

// A fixture is a Release that is about to be run.
type fixture struct {
	*sandbox.Sandbox
	t          *testing.T
	components []snapshot.Component
	// settings are the task's section of the admission, as JSON.
	settings  string
	automated bool
	// dir is the data directory of the last run.
	dir string
}

func newFixture(t *testing.T, components int) *fixture {
	t.Parallel()
	f := &fixture{t: t, Sandbox: tasktest.Sandbox(t), settings: "{}"}
	if components == 1 { // Several may share only a stream that no controller watches.
		f.Streams.Watch(teamStream, sandbox.SampleConfig)
	}
	f.grantOnReleases("get,patch")
	image := f.Registry.Push("tenant/operator", sandbox.Image{})
	for i := range components {
		f.components = append(f.components, snapshot.Component{
			Name: fmt.Sprint("component-", i), ContainerImage: image,
			Destination: teamStream.String(), ReleaseVersion: fmt.Sprint("0.0.", i),
		})
	}
	return f
}

func (f *fixture) grantOnReleases(verbs string) {
	f.Konflux.Grant("pipeline", sandbox.Rule(verbs, "appstudio.redhat.com", "releases,releases/status"))
}

// run makes a new Release, whose own PipelineRun is managed/own, and runs the task for it.
func (f *fixture) run(args ...string) tasktest.Outcome {
	release := fmt.Sprintf(`{"apiVersion": "appstudio.redhat.com/v1alpha1", "kind": "Release",
		"metadata": {"namespace": "tenant", "name": "release", "uid": %q},
		"status": {"automated": %t, "managedProcessing": {"pipelineRun": "managed/own"}, "artifacts": {"others": "kept"}}}`,
		rand.Text(), f.automated)
	f.Konflux.PutYAML(release)
	f.dir = tasktest.Dir(f.t, map[string]string{
		"snapshot.json": `{"components": ` + string(tasktest.Must(json.Marshal(f.components))) + `}`,
		"data.json":     `{"nightshift": {"tag-image": ` + f.settings + `}}`,
		"release.json":  release,
	})
	usual := []string{
		"--dataDir=" + f.dir, "--ociStorage=empty", "--resultsDir=results", "--snapshotName=snap",
		"--snapshotPath=snapshot.json", "--dataPath=data.json", "--releasePath=release.json", "--pipelineRun=managed/own",
		"--ci-kubeconfig=" + f.WriteFile("ci", f.CI.Kubeconfig(sandbox.AdminToken)),
	}
	env := []string{"KUBECONFIG=" + f.WriteFile("konflux", f.Konflux.Kubeconfig("pipeline"))}
	return runTask(f.t, "tag-image", env, append(usual, args...)...)
}

// recorded reads a gjson path in the Release's status.artifacts.
func (f *fixture) recorded(path string) string {
	release := tasktest.Must(f.Konflux.List("Release")[0].MarshalJSON())
	return gjson.GetBytes(release, "status.artifacts."+path).String()
}

// saved reads a gjson path in the file that the last run left in resultsDir.
func (f *fixture) saved(path string) string {
	return gjson.GetBytes(tasktest.ReadFile(f.t, f.dir, "results/tag-image-results.json"), path).String()
}

func (f *fixture) wantTagCount(want int) {
	f.t.Helper()
	tasktest.Equal(f.t, len(f.Streams.Get(teamStream).Spec.Tags), want)
}

func TestTagImage_ManyTagsFitInTheResults(t *testing.T) {
	f := newFixture(t, 200)
	outcome := f.run()
	outcome.Succeeded(t, "team/nightly:0.0.199-0.nightly-"+outcome.Results["timestamp"])
	var list struct {
		Count int      `json:"count"`
		Tags  []string `json:"tags"`
	}
	tasktest.NoError(t, json.Unmarshal([]byte(outcome.Results["tags"]), &list))
	if list.Count != 200 || len(list.Tags) < 20 || len(outcome.Results["tags"]) > 1900 {
		t.Errorf("got %s", outcome.Results["tags"])
	}
	tasktest.Equal(t, f.saved("nightlies.#"), "200")
}

func TestTagImage_DryRunSaysSo(t *testing.T) {
	f := newFixture(t, 1)
	outcome := f.run("--dryRun=true", "--pipelineRun=managed/own")
	outcome.Succeeded(t, "Dry run: would publish")
	tasktest.Contains(t, outcome.Results["tags"], `"dryRun":true`)
	tasktest.Equal(t, f.saved("@keys"), `["plannedNightlies"]`)
	tasktest.Equal(t, f.recorded("@keys"), `["others"]`)
	f.wantTagCount(0)
}

func TestTagImage_MissingInputs(t *testing.T) {
	f := newFixture(t, 1)
	for arg, want := range map[string]struct{ reason, advice string }{
		"--ci-kubeconfig=" + t.TempDir() + "/absent": {"bad-credentials", "create that secret"},
		"--snapshotPath=absent":                      {"bad-data", "absent"},
		"--dataDir=" + t.TempDir():                   {"bad-data", "ociStorage=empty"},
	} {
		outcome := f.run(arg)
		outcome.Refused(t, want.reason, want.advice)
		tasktest.Equal(t, outcome.Results["tags"], `{"count":0,"tags":[]}`)
	}
}

func TestTagImage_OnlyItsOwnRunMarksTheRelease(t *testing.T) {
	f := newFixture(t, 1)
	f.run("--pipelineRun=managed/test").Refused(t, "not-own-run", "managed/own")
	f.wantTagCount(0)
	f.run("--pipelineRun=managed/test", "--force=true").Succeeded(t, "not the Release's own")
	tasktest.Equal(t, f.recorded("@keys"), `["others"]`)

	f.run("--pipelineRun=managed/own").Succeeded(t, "Recorded")
	tasktest.Equal(t, f.recorded("[others,nightlies.0.imagestream]"), `["kept","team/nightly"]`)

	f.grantOnReleases("get")
	f.run("--pipelineRun=managed/own").Succeeded(t, "WARNING: the tags are not recorded")
	tasktest.Equal(t, f.recorded("@keys"), `["others"]`)
}

func TestTagImage_FailureReportsWhatWasPublished(t *testing.T) {
	f := newFixture(t, 2)
	f.components[1].ContainerImage = f.Registry.Push("tenant/private", sandbox.Image{})
	f.Streams.SetImporter(func(image string) (string, error) {
		if strings.Contains(image, "/private@") {
			return "", errors.New("unauthorized")
		}
		_, digest, _ := strings.Cut(image, "@")
		return digest, nil
	})
	outcome := f.run("--pipelineRun=managed/own")
	outcome.Refused(t, "import-failed", "published anyway: team/nightly:0.0.0-0")
	tasktest.Equal(t, gjson.Get(outcome.Results["tags"], "count").Int(), 1)
	tasktest.Equal(t, f.recorded("nightlies.#.component"), `["component-0"]`)
}

// newOlderCommit has a Release of one component, in a stream whose newest nightly is of a later commit.
func newOlderCommit(t *testing.T) *fixture {
	f := newFixture(t, 1)
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{}, sandbox.Commit{}))
	git := &f.components[0].Source.Git
	git.URL = f.Git.Serve("team/operator", repository.Dir, sandbox.GitOptions{})
	git.Revision = repository.Tip()
	f.run().Succeeded(t)
	git.Revision = repository.Commits[0]
	return f
}

func TestTagImage_OlderCommitIsPublishedOrRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings        string
		manual, refused bool
	}{
		"warn and strict": {settings: `{"strict": true, "older": "warn"}`},
		"fail":            {settings: `{"older": "fail"}`, refused: true},
		"manual and fail": {settings: `{"older": "fail"}`, manual: true},
		"manual and skip": {settings: `{"older": "skip"}`, manual: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newOlderCommit(t)
			f.settings = c.settings
			f.automated = !c.manual
			if c.refused {
				f.run().Refused(t, "older-commit")
				f.wantTagCount(1)
			} else {
				f.run().Succeeded(t, "WARNING: component component-0 is at commit", "older than that of the newest nightly")
				f.wantTagCount(2)
			}
		})
	}
}

func TestTagImage_OlderCommitIsSkipped(t *testing.T) {
	f := newOlderCommit(t)
	f.automated = true
	outcome := f.run("--pipelineRun=managed/own")
	outcome.Succeeded(t, "Skipped, so it gets no tag", "older than that of the newest nightly")
	f.wantTagCount(1)
	tasktest.Equal(t, outcome.Results,
		map[string]string{"timestamp": "", "tags": `{"count":0,"tags":[]}`, "sourceDataArtifact": ""})
	tasktest.Equal(t, f.recorded("@keys"), `["others","skippedNightlies"]`)
	tasktest.Equal(t, f.recorded("skippedNightlies.#.[component,imagestream]"), `[["component-0","team/nightly"]]`)
	tasktest.Contains(t, f.recorded("skippedNightlies.0.reason"), "older than that of the newest nightly")
	tasktest.EqualJSON(t, f.saved("skippedNightlies"), f.recorded("skippedNightlies"))
}

func TestTagImage_MisspeltDestination(t *testing.T) {
	f := newFixture(t, 1)
	f.automated = true
	f.components[0].Destination = "team/nighty"
	f.run().Refused(t, "stream-not-watched", "team/nighty")
	f.run("--pipelineRun=managed/test").Succeeded(t, "the Release's own run would be refused")
	f.run("--strict=false").Succeeded(t, "nothing will verify")
	f.settings = `{"strict": false}`
	f.run().Succeeded(t, "nothing will verify")
}

func TestTagImage_UnknownValueOfOlder(t *testing.T) {
	f := newFixture(t, 1)
	f.settings = `{"older": "ignore"}`
	f.run().Refused(t, "bad-settings", "older", "skip")
	f.wantTagCount(0)
}

func TestTagImage_FullStreamIsNoOutage(t *testing.T) {
	f := newFixture(t, 1)
	full := f.Streams.Get(teamStream)
	full.Annotations["padding"] = strings.Repeat("x", 1536<<10-full.Size()-100)
	f.Streams.Put(full)
	outcome := f.run()
	outcome.Refused(t, "stream-full")
	tasktest.Lacks(t, outcome.Log, "outage", "Trying again", "may have been stored")
}

func TestTagImage_ImageAsKonfluxBuildsItGetsNoWarning(t *testing.T) {
	f := newFixture(t, 1)
	binary := make([]byte, 1100<<10)
	_, _ = rand.Read(binary)
	oneLayer := map[string][]byte{"usr/bin/operator": binary, "release-manifests/image-references": []byte("{}")}
	image := sandbox.Image{Layers: []map[string][]byte{oneLayer}}.Build("linux/amd64")
	layer := tasktest.Must(image.Manifest()).Layers[0].Digest.String()
	f.components[0].ContainerImage = f.Registry.PushBuilt("tenant/operator", image)
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		tasktest.Lacks(t, r.URL.Path, layer)
		next.ServeHTTP(w, r)
	})
	outcome := f.run()
	outcome.Succeeded(t, "Published")
	tasktest.Lacks(t, outcome.Log, "WARNING")
}

func TestTagImage_TheCredentialsExpiryIsRecordedOnItsOwnRelease(t *testing.T) {
	f := newFixture(t, 1)
	token := "a." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 4102444800}`)) + ".c"
	f.CI.Grant(token, sandbox.Rule("*", "*", "*"))
	expiring := "--ci-kubeconfig=" + f.WriteFile("expiring", f.CI.Kubeconfig(token))
	for pipelineRun, want := range map[string]string{
		"managed/own": `{"hypershift-ci-cluster-credentials":"2100-01-01T00:00:00Z"}`, "managed/test": "",
	} {
		f.run(expiring, "--force=true", "--pipelineRun="+pipelineRun).Succeeded(t)
		tasktest.Equal(t, f.recorded("credentialExpiries"), want)
	}
}

func TestTagImage_ATokenInTheGitURLIsNeitherLoggedNorStored(t *testing.T) {
	f := newOlderCommit(t)
	f.components[0].Source.Git.URL += ".git?private_token=hunter2&ticket=hunter2"
	published := f.run()
	published.Succeeded(t)

	f.components[0].ReleaseVersion = ""
	f.components[0].Source.Git.URL = f.Git.URL + "/gone?ticket=hunter2"
	failed := f.run("--release=tenant/release", "--pipelineRun=managed/own")
	failed.Failed(t, 1, "/gone")
	stored := fmt.Sprint(f.Streams.Get(teamStream), f.Konflux.List("Release")[0].Object)
	tasktest.Lacks(t, published.Log+failed.Log+stored, "hunter2")
}
