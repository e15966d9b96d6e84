package publish_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// The ends of the names that a run gives at start, one and two seconds later, and an hour later.
const (
	stamp      = ".nightly-2026-10-02-174500"
	nextStamp  = ".nightly-2026-10-02-174501"
	thirdStamp = ".nightly-2026-10-02-174502"
	laterStamp = ".nightly-2026-10-02-184500"
)

var (
	start = time.Date(2026, time.October, 2, 17, 45, 0, 0, time.UTC)
	// impatient is for a test of an outage: all the retries of a request take 150 ms.
	impatient = network.Policy{Timeout: 500 * time.Millisecond}
	// foreignImage is on a host that is never asked.
	foreignImage = "registry.example.com/other@sha256:" + strings.Repeat("0", 64)
	// mainLine is the tag v0.1.86 and then five commits. All tests share it, and none changes it.
	mainLine *sandbox.Repository
)

func TestMain(m *testing.M) {
	dir := tasktest.Must(os.MkdirTemp("", "publish"))
	defer os.RemoveAll(dir)
	commits := make([]sandbox.Commit, 6)
	commits[0].Tags = []string{"v0.1.86"}
	mainLine = tasktest.Must(sandbox.NewRepository(dir, commits...))
	m.Run()
}

type fixture struct {
	*sandbox.Sandbox
	t      *testing.T
	gitURL string
	job    publish.Job
	log    *bytes.Buffer
}

// newFixture has an automated Release of the components a, b and c, whose versions are 0.0.1, 0.0.2 and 0.0.3. They
// share one stream, which no controller watches.
func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, Sandbox: tasktest.Sandbox(t)}
	f.gitURL = f.Git.Serve("openshift/hypershift", mainLine.Dir, sandbox.GitOptions{})
	f.Streams.Watch(sandbox.SampleStream, "")
	f.CI.Grant("tagger",
		sandbox.Rule("get", "image.openshift.io", "imagestreams"),
		sandbox.Rule("create", "image.openshift.io", "imagestreamtags"))
	f.job = publish.Job{
		Release:  newRelease("release"),
		Snapshot: "snap",
		Settings: publish.Settings{Strict: new(false)},
		Secret:   "ci-secret",
		Now:      func() time.Time { return start },
		CI:       f.connect("tagger"),
		Git:      gitsource.Client{Network: tasktest.Quick},
		Registry: tasktest.Must(registry.New(tasktest.Quick, registry.Options{})),
		// No import in these tests takes long, unless it never ends.
		ImportTimeout: 5 * time.Second,
	}
	f.job.Log, f.log = tasktest.Log()
	for i, name := range []string{"a", "b", "c"} {
		f.job.Components = append(f.job.Components, snapshot.Component{
			Name: name, ReleaseVersion: fmt.Sprint("0.0.", i+1), Destination: sandbox.SampleStream.String(),
			ContainerImage: f.Registry.Push("tenant/"+name, sandbox.Image{Labels: map[string]string{"name": name}}),
			Source:         snapshot.Source{Git: snapshot.Git{URL: f.gitURL, Revision: mainLine.Tip()}},
		})
	}
	return f
}

// connect logs in as the task does, through a Secret.
func (f *fixture) connect(token string) *kube.Client {
	return tasktest.Must(kube.Kubeconfig{Text: f.CI.Kubeconfig(token)}.ConnectSecret(tasktest.Quick, "ci-secret"))
}

func newRelease(name string) *konflux.Release {
	release := &konflux.Release{ObjectMeta: metav1.ObjectMeta{Namespace: "tenant", Name: name, UID: "first"}}
	release.Status.Automated = true
	return release
}

// keep leaves only the first n components.
func (f *fixture) keep(n int) *fixture {
	f.job.Components = f.job.Components[:n]
	return f
}

func (f *fixture) component(name string) *snapshot.Component {
	return &f.job.Components[slices.IndexFunc(f.job.Components, func(c snapshot.Component) bool { return c.Name == name })]
}

// buildFrom makes each component a build of that commit.
func (f *fixture) buildFrom(commit string) {
	for i := range f.job.Components {
		f.job.Components[i].Source.Git.Revision = commit
	}
}

// useHistory serves a new repository in place of mainLine, and builds each component from its tip.
func (f *fixture) useHistory(commits ...sandbox.Commit) *sandbox.Repository {
	repository := tasktest.Must(sandbox.NewRepository(f.t.TempDir(), commits...))
	f.Git.Serve("openshift/hypershift", repository.Dir, sandbox.GitOptions{})
	f.buildFrom(repository.Tip())
	return repository
}

func (f *fixture) run() error {
	_, err := f.job.Run(f.t.Context())
	return err
}

// succeed runs the job, and stops the test if it fails.
func (f *fixture) succeed() publish.Outcome {
	f.t.Helper()
	outcome, err := f.job.Run(f.t.Context())
	tasktest.NoError(f.t, err)
	return outcome
}

func (f *fixture) startAfter(delay time.Duration) {
	f.job.Now = func() time.Time { return start.Add(delay) }
}

func (f *fixture) wantTags(want ...string) {
	f.t.Helper()
	var got []string
	for _, tag := range f.Streams.Get(sandbox.SampleStream).Spec.Tags {
		got = append(got, tag.Name)
	}
	tasktest.Equal(f.t, got, want)
}

func (f *fixture) wantAllTags(stamp string) {
	f.t.Helper()
	f.wantTags("0.0.1-0"+stamp, "0.0.2-0"+stamp, "0.0.3-0"+stamp)
}

func tagNames(outcome publish.Outcome) (names []string) {
	for _, tag := range outcome.Tags {
		names = append(names, tag.Name)
	}
	return names
}

func isWrite(r *http.Request) bool { return r.Method == http.MethodPost && r.URL.RawQuery == "" }
func isDryRun(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("dryRun")
}

// A reaction answers a request in place of the server, which is next.
type reaction func(w http.ResponseWriter, r *http.Request, next http.Handler)

// on reacts to the nth request to the CI cluster that matches, counted from 1.
func (f *fixture) on(n int32, matches func(*http.Request) bool, react reaction) {
	var count atomic.Int32
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "ci" && matches(r) && count.Add(1) == n {
			react(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// before calls act, and then lets the server answer.
func before(act func()) reaction {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		act()
		next.ServeHTTP(w, r)
	}
}

// after calls act once the server has done what was asked, and before the client hears of it.
func after(act func()) reaction {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		act()
	}
}

func status(code int) reaction {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(code) }
}

// answerAll makes one server give the same status to every request. It returns the count of those.
func (f *fixture) answerAll(name string, code int) *atomic.Int32 {
	requests := new(atomic.Int32)
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == name {
			requests.Add(1)
			w.WriteHeader(code)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	return requests
}

func (f *fixture) takeGitDown() *atomic.Int32 {
	f.job.Git.Network = impatient
	return f.answerAll("git", http.StatusBadGateway)
}

// addTag has someone else make a tag. It may be called from a reaction.
func (f *fixture) addTag(name string, origin nightly.Origin) {
	tag := imagestream.Tag{Name: name, Image: foreignImage, Annotations: origin.Annotations()}
	if err := imagestream.Create(f.t.Context(), f.job.CI, sandbox.SampleStream, tag); err != nil {
		f.t.Error(err)
	}
}

// runAnother runs a copy of the job, as change leaves it. It may be called from a reaction.
func (f *fixture) runAnother(change func(other *fixture)) {
	other := *f
	other.job.Log = nil
	other.job.Components = slices.Clone(f.job.Components)
	change(&other)
	if err := other.run(); err != nil {
		f.t.Error(err)
	}
}

func (f *fixture) editStream(edit func(*imagev1.ImageStream)) {
	stream := f.Streams.Get(sandbox.SampleStream)
	edit(stream)
	f.Streams.Put(stream)
}

// leaveRoom pads the stream until only so many bytes are left of etcd's limit.
func (f *fixture) leaveRoom(room int) {
	f.editStream(func(stream *imagev1.ImageStream) {
		stream.Annotations["padding"] = strings.Repeat("x", 1536<<10-stream.Size()-room)
	})
}
