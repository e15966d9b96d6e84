package cli_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/hack/internal/rehearsal"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pipelines"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/tasks"
)

const (
	kill     = sandbox.Fault("SIGKILL")
	password = "made-up-password"
)

// A trial is a three-component nightly in which every server wants a credential.
type trial struct {
	rehearsal.Rehearsal
	t *testing.T

	mu sync.Mutex
	// task is the one that is running, and stop kills it.
	task string
	stop func()
	// seen counts the requests by name, and requests lists their names with that count.
	seen     map[string]int
	requests []string
}

var trialStreams = []kube.Ref{
	sandbox.SampleStream, {Namespace: "hypershift", Name: "b"}, {Namespace: "hypershift", Name: "c"},
}

// Unlike TestMain, this asks for the tasks during a test. So `go test` notes their sources, and sees when they change.
var binaries = sync.OnceValue(func() string {
	return tasktest.Must(checkout.Checkout(filepath.Clean(root)).BuildTasks(context.Background()))
})

func newTrial(t *testing.T) *trial {
	s, sample := tasktest.Sample(t)
	s.Git.Serve("openshift/hypershift", sample.Repository.Dir, sandbox.GitOptions{User: "user", Password: password})
	s.Registry.RequireLogin("user", password)
	copyOf := func(name string) string {
		return s.Registry.Push(name, sample.Operator(s.Registry, sample.Repository.Tip()))
	}
	s.Konflux.Patch("Snapshot", fmt.Sprintf(`spec: {components: [
		{name: a, containerImage: %q, source: &git {git: {url: %q, revision: %q}}},
		{name: b, containerImage: %q, source: *git},
		{name: c, containerImage: %q, source: *git}]}`,
		sample.Image, sample.GitURL, sample.Repository.Tip(), copyOf("b"), copyOf("c")))
	s.Konflux.Patch("ReleasePlanAdmission", fmt.Sprintf(`spec: {data: {mapping: {components: [
		{name: a, destination-imagestream: %s},
		{name: b, destination-imagestream: hypershift/b},
		{name: c, destination-imagestream: hypershift/c, release-version: 0.0.3}]}}}`, sandbox.SampleStream))
	for _, stream := range trialStreams {
		s.Streams.Watch(stream, sandbox.SampleConfig)
	}
	s.Konflux.Patch("Release", `status: {managedProcessing: {pipelineRun: `+sandbox.SampleNamespace+`/rehearsal}}`)
	rehearsal.GrantAccess(s)
	s.WriteFile("home/.docker/config.json", sandbox.AuthFile(s.Registry.Host, "user", password))
	gitLogin := strings.Replace(s.Git.URL, "://", "://user:"+password+"@", 1)
	home := filepath.Dir(s.WriteFile("home/.git-credentials", []byte(gitLogin)))
	pipeline := tasktest.Must(pipelines.Files.ReadFile(tekton.File("nightly-release-tag")))

	r := &trial{t: t, seen: map[string]int{}}
	r.Rehearsal = rehearsal.Rehearsal{
		Pipeline: tasktest.Must(tekton.Parse[pipelinev1.Pipeline](t.Context(), pipeline)),
		Tasks:    tasks.Files, Binaries: binaries(), Sandbox: s, References: sample.References,
		Env: []string{"HOME=" + home, "NIGHTSHIFT_REQUEST_TIMEOUT=1s"},
		Started: func(task string, stop func()) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.task, r.stop = task, stop
		},
	}
	return r
}

var varying = regexp.MustCompile(`[0-9a-f]{12,}|-g[0-9a-f]{10}|nightly-[\d-]{17}`)

// inject has the named request meet a fault. Names are the same in every trial, although parallel requests arrive in
// any order.
func (r *trial) inject(target string, fault sandbox.Fault) {
	r.Sandbox.Intercept(func(server string, w http.ResponseWriter, req *http.Request, next http.Handler) {
		r.mu.Lock()
		path := varying.ReplaceAllString(req.URL.Path, "ID")
		name := strings.Join([]string{r.task, server, req.Method, path, req.URL.Query().Get("scope")}, " ")
		r.seen[name]++
		name += fmt.Sprint("#", r.seen[name])
		r.requests = append(r.requests, name)
		stop := r.stop
		r.mu.Unlock()
		switch {
		case name != target:
			next.ServeHTTP(w, req)
		case fault == kill:
			next.ServeHTTP(httptest.NewRecorder(), req)
			stop()
			sandbox.Hang.Inflict(w, req, next)
		default:
			fault.Inflict(w, req, next)
		}
	})
}

func (r *trial) run() *rehearsal.Report {
	report, err := r.Run(r.t.Context())
	tasktest.NoError(r.t, err)
	tasktest.Lacks(r.t, string(tasktest.Must(json.Marshal(report))), password, rehearsal.KonfluxToken, rehearsal.CIToken,
		"sandbox-registry-token", base64.StdEncoding.EncodeToString([]byte("user:"+password)))
	return report
}

func (r *trial) wantOneTagEach(report *rehearsal.Report) {
	if failure := report.Failure(); failure != nil {
		r.t.Fatalf("%s failed:\n%s", failure.Name, failure.Log)
	}
	for _, task := range report.Tasks {
		tasktest.Equal(r.t, task.Warnings, nil)
	}
	results := map[string]string{}
	for _, task := range report.Tasks {
		maps.Copy(results, task.Results)
	}
	tasktest.Equal(r.t, results["verdict"], "pass")
	var got []string
	for _, stream := range trialStreams {
		for _, tag := range r.Sandbox.Streams.Get(stream).Spec.Tags {
			name, _ := nightly.Parse(tag.Name)
			got = append(got, nightly.OriginOf(tag.Annotations).Component+" "+name.Timestamp())
		}
	}
	first, _ := nightly.Parse("0.nightly-" + results["timestamp"])
	next := nightly.Name{Time: first.Time.Add(time.Second)} // b has the version of a.
	tasktest.Equal(r.t, got, []string{"a " + first.Timestamp(), "b " + next.Timestamp(), "c " + first.Timestamp()})
	writes := slices.DeleteFunc(r.Sandbox.Streams.Requests(), func(tag sandbox.TagRequest) bool { return tag.DryRun })
	tasktest.Equal(r.t, len(writes), 3)
	release := r.Sandbox.Konflux.List("Release")[0]
	recorded, _, _ := unstructured.NestedSlice(release.Object, "status", "artifacts", "nightlies")
	tasktest.Equal(r.t, len(recorded), 3)
}

// Without NIGHTSHIFT_LONG_TESTS it tries a fixed sixtieth of the pairs.
func TestEveryFaultAtEveryRequest(t *testing.T) {
	clean := newTrial(t)
	clean.inject("", "")
	clean.wantOneTagEach(clean.run())
	t.Logf("%d requests", len(clean.requests))

	for _, request := range clean.requests {
		for _, fault := range append(slices.Clone(sandbox.Faults), kill) {
			name := string(fault) + " at " + request
			if !tasktest.Long() && sha256.Sum256([]byte(name))[0]%60 != 0 {
				continue
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r := newTrial(t)
				r.inject(request, fault)
				report := r.run()
				if fault == kill {
					tasktest.Equal(t, report.Succeeded, false)
					// The rerun's clock must give another name, or a second tag could not show.
					if len(report.Tags) > 0 {
						time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
					}
					report = r.run()
				}
				r.wantOneTagEach(report)
				r.mu.Lock()
				defer r.mu.Unlock()
				tasktest.Equal(t, slices.Contains(r.requests, request), true)
			})
		}
	}
}
