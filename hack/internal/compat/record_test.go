package compat

import (
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var commit = flag.String("record", "", "a released commit, for TestRecord to write its directory of testdata")

// A recording is a release's directory of testdata, while that release's programs fill it.
type recording struct {
	build
	dir string
}

func (r recording) save(t *testing.T, name string, content []byte) {
	tasktest.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o777))
	tasktest.NoError(t, os.WriteFile(filepath.Join(r.dir, name), content, 0o666))
}

func (r recording) saveJSON(t *testing.T, name string, object any) {
	r.save(t, name, append(tasktest.Must(json.MarshalIndent(object, "", "  ")), '\n'))
}

func TestRecord(t *testing.T) {
	if *commit == "" {
		t.Skip("run make record-release")
	}
	own, _ := checkout.Find()
	root := checkout.Checkout(t.TempDir())
	archive := filepath.Join(t.TempDir(), "source.tar")
	tasktest.Command(t, nil, "git", "-C", own.Path(), "archive", "--output", archive, *commit)
	tasktest.Command(t, nil, "tar", "-C", root.Path(), "-xf", archive)
	r := recording{compile(root), tasktest.Must(filepath.Abs(filepath.Join("testdata", *commit)))}
	tasktest.NoError(t, os.Mkdir(r.dir, 0o777))

	// Only the last release's offers are a promise. What any release stored is one for good.
	for _, offer := range []string{interfaceFile, programsDir} {
		for _, path := range tasktest.Must(filepath.Glob(filepath.Join("testdata", "*", offer))) {
			tasktest.NoError(t, os.RemoveAll(path))
		}
	}
	r.save(t, interfaceFile, []byte(strings.Join(r.describe(t), "\n")+"\n"))
	r.recordNightly(t)
	r.recordRollouts(t)
	r.recordResubscription(t)
	r.recordWatcher(t)
	r.recordFailedRelease(t)
	r.recordSoakAndHarm(t)
	r.recordLock(t)
	r.recordPrograms(t)
}

// recordNightly publishes the sample's nightly, has it Accepted, and promotes it.
func (r recording) recordNightly(t *testing.T) {
	s, sample := tasktest.Sample(t)
	s.Konflux.Patch("Release", `status: {managedProcessing: {pipelineRun: tenant/managed}}`)
	konflux, results := "KUBECONFIG="+konfluxKubeconfig(s), t.TempDir()
	handOn := func(line string) (artifact string) {
		r.output(t, line+" --ociStorage="+s.Registry.Host+"/artifacts --dataDir=data --results-dir="+results, konflux)
		return tasktest.Results(t, results)["sourceDataArtifact"]
	}
	artifact := handOn("collect-data " + strings.Join(tasktest.ReferenceArgs(sample.References), " "))
	artifact = handOn("apply-mapping " + documents + " --sourceDataArtifact=" + artifact)
	artifact = handOn(tagImage + ciFlag(s) + " --pipelineRun=tenant/managed --sourceDataArtifact=" + artifact)
	blob := tasktest.Must(crane.PullLayer(strings.TrimPrefix(artifact, "oci:")))
	r.save(t, "artifact.tar.gz", tasktest.Must(io.ReadAll(tasktest.Must(blob.Compressed()))))
	r.saveJSON(t, "release.json", s.Konflux.List("Release")[0])

	acceptTheNightly(s)
	r.output(t, promoteAccepted+ciFlag(s), konflux)
	r.saveJSON(t, "imagestream.json", s.Streams.Get(sandbox.SampleStream))
}

// recordRollouts leaves a record with a verified rollout, an added install flag and a digest that was backed out.
func (r recording) recordRollouts(t *testing.T) {
	s, sample := tasktest.History(t)
	startHub(t, s, sample.Image, sample.Image)
	cluster := " --cluster local-cluster --settle 0 --kubeconfig " + konfluxKubeconfig(s)
	accepted := gjson.Get(r.output(t, "nightshift status -o json"+ciFlag(s)), `nightlies.#(state=="Accepted")#.tag`)
	newer, older := accepted.Array()[0].Str, accepted.Array()[1].Str

	r.output(t, "nightshift rollout configmap --nightly "+older+ciFlag(s)+cluster)
	r.output(t, "nightshift rollout configmap --image "+sample.Image+cluster)
	r.output(t, "nightshift rollout undo"+cluster)
	r.output(t, "nightshift rollout configmap --enable-cpo-overrides --nightly "+newer+ciFlag(s)+cluster)
	for _, configMap := range s.Konflux.List("ConfigMap") {
		if configMap.GetNamespace() == "local-cluster" {
			r.saveJSON(t, configMap.GetName()+".json", configMap)
		}
	}
}

// recordResubscription stops a run when it has deleted both operators, so that its state file is the only way back.
func (r recording) recordResubscription(t *testing.T) {
	s, sample := tasktest.Sample(t)
	olm := startHub(t, s, s.Registry.Push("old", sandbox.Image{}), sample.Image)
	t.Cleanup(acm.Run(20*time.Millisecond, olm.Step))
	s.Intercept(func(_ string, w http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/open-cluster-management/subscriptions") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, req)
	})
	state := filepath.Join(t.TempDir(), "state")
	r.run(t, resubscribe(s, sample.Image, state)).Failed(t, 1, "creating Subscription")
	r.save(t, "resubscribe.json", tasktest.ReadFile(t, state))
}

func (r recording) recordLock(t *testing.T) {
	s, out := tasktest.Sandbox(t), t.TempDir()
	publish := exec.CommandContext(t.Context(), "make", "-C", r.root.Path(), "publish", "OUT="+out,
		"REGISTRY="+s.Registry.Host+"/team", "PLATFORMS=linux/"+runtime.GOARCH, "AUTHFILE="+os.DevNull,
		"TASK_GIT_URL="+s.Git.URL+"/nightshift", "TASK_GIT_REVISION=main")
	if printed, err := publish.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	r.save(t, "lock.yaml", tasktest.ReadFile(t, out, "images/lock.yaml"))
}
