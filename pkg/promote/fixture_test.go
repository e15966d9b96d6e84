package promote_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

const (
	// mark is the annotation of a tag that was promoted under the fixture's key.
	mark = "release.openshift.io/konflux-release-prod"

	// The statuses of a Release.
	running   = `{}`
	succeeded = `{conditions: [{type: Released, status: "True"}]}`
	failed    = `{conditions: [{type: Released, status: "False", reason: Failed}]}`
)

// repository has four commits in a line. All tests read it, since git is slow to start.
var repository *sandbox.Repository

func TestMain(m *testing.M) {
	dir := tasktest.Must(os.MkdirTemp("", "promote"))
	defer os.RemoveAll(dir)
	repository = tasktest.Must(sandbox.NewRepository(dir, make([]sandbox.Commit, 4)...))
	m.Run()
}

// A fixture is an empty stream, a plan that does not auto-release, and a job that promotes from the one to the other.
type fixture struct {
	*sandbox.Sandbox
	t      *testing.T
	job    promote.Job
	gitURL string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{Sandbox: tasktest.Sandbox(t), t: t}
	f.gitURL = f.Git.Serve("operator", repository.Dir, sandbox.GitOptions{})
	f.Streams.Watch(sandbox.SampleStream, sandbox.SampleConfig)
	f.Konflux.PutYAML(`apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlan
metadata: {namespace: tenant, name: accepted, labels: {release.appstudio.openshift.io/auto-release: "false"}}
spec: {application: app}`)
	f.job = promote.Job{
		Konflux: f.Konflux.Client(sandbox.AdminToken, network.Policy{}),
		Plan:    kube.Ref{Namespace: "tenant", Name: "accepted"},
		Source:  stream.Source{CI: f.CI.Client(sandbox.AdminToken, network.Policy{}), Imagestream: sandbox.SampleStream},
		Key:     "prod",
	}
	return f
}

// A build describes a nightly. The zero value is one of the operator's first commit, which has just passed its jobs.
type build struct {
	hoursAgo, commit int
	component        string
	rejected         bool
	// daysAhead is how far the time in its name is wrong.
	daysAhead int
}

// An added nightly has a tag, a ReleasePayload and a Snapshot.
type added struct{ tag, snapshot, image string }

func (f *fixture) add(b build) added {
	if b.component == "" {
		b.component = "operator"
	}
	at := time.Now().Add(-time.Duration(b.hoursAgo) * time.Hour)
	n := added{tag: nameAt(at.AddDate(0, 0, b.daysAhead)), snapshot: fmt.Sprint("snapshot-", b.hoursAgo)}
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(n.tag)))
	n.image = f.Registry.Host + "/tenant/" + b.component + "@" + digest
	origin := nightly.Origin{
		Snapshot: n.snapshot, Component: b.component, Repository: f.gitURL, Revision: repository.Commits[b.commit],
	}
	is := f.Streams.Get(sandbox.SampleStream)
	is.Spec.Tags = append(is.Spec.Tags, imagev1.TagReference{
		Name: n.tag, Annotations: origin.Annotations(), From: &corev1.ObjectReference{Name: n.image},
	})
	is.Status.Tags = append(is.Status.Tags, imagev1.NamedTagEventList{
		Tag: n.tag, Items: []imagev1.TagEvent{{Created: metav1.NewTime(at), Image: digest}},
	})
	f.Streams.Put(is)
	stage := sandbox.JobsPassed
	if b.rejected {
		stage = sandbox.JobsFailed
	}
	f.Controller.Adopt(n.tag, at, stage)
	f.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Snapshot,
 metadata: {namespace: tenant, name: %s}, spec: {application: app, components: [{name: %s, containerImage: %q}]}}`,
		n.snapshot, b.component, n.image))
	return n
}

func nameAt(at time.Time) string { return tasktest.Must(nightly.New("1.0.0", at)).String() }

// addRelease adds a Release of the plan, as a person makes it.
func (f *fixture) addRelease(name, snapshot, status string) {
	f.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release,
 metadata: {namespace: tenant, name: %s}, spec: {snapshot: %s, releasePlan: accepted}, status: %s}`,
		name, snapshot, status))
}

// addPromotion adds the Release of a tag of the source stream, as promotion makes it. It does not mark the tag.
func (f *fixture) addPromotion(source kube.Ref, tag, snapshot, status string) {
	f.Konflux.PutYAML(fmt.Sprintf(`apiVersion: appstudio.redhat.com/v1alpha1
kind: Release
metadata:
  namespace: tenant
  name: promotion-of-%[2]s
  annotations: {release.openshift.io/source: %[1]s, release.openshift.io/releaseTag: %[2]s}
spec: {snapshot: %[3]s, releasePlan: accepted}
status: %[4]s`, source, tag, snapshot, status))
}

func tagIn(is *imagev1.ImageStream, n added) *imagev1.TagReference {
	return &is.Spec.Tags[slices.IndexFunc(is.Spec.Tags, func(t imagev1.TagReference) bool { return t.Name == n.tag })]
}

func (f *fixture) annotate(n added, key, value string) {
	is := f.Streams.Get(sandbox.SampleStream)
	tagIn(is, n).Annotations[key] = value
	f.Streams.Put(is)
}

func (f *fixture) markOf(n added) string {
	return tagIn(f.Streams.Get(sandbox.SampleStream), n).Annotations[mark]
}

// controllerPromotes makes the release controller's config publish to a plan.
func (f *fixture) controllerPromotes(key, namespace, plan string) {
	is := f.Streams.Get(sandbox.SampleStream)
	is.Annotations["release.openshift.io/config"] = fmt.Sprintf(
		`{"name": "hypershift", "publish": {%q: {"konfluxRelease": {"namespace": %q, "releasePlan": %q}}}}`,
		key, namespace, plan)
	f.Streams.Put(is)
}

// refuse answers 403 to each request of a method whose path has the given part.
func (f *fixture) refuse(method, part string) {
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == method && strings.Contains(r.URL.Path, part) {
			http.Error(w, "not allowed", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (f *fixture) releases() int { return len(f.Konflux.List("Release")) }

func (f *fixture) run() promote.Outcome {
	f.t.Helper()
	outcome, err := f.job.Run(f.t.Context())
	tasktest.NoError(f.t, err)
	return outcome
}

// wantPromoted runs the job, which must create the Release of n and mark its tag.
func (f *fixture) wantPromoted(n added) {
	f.t.Helper()
	before := f.releases()
	outcome := f.run()
	tasktest.Equal(f.t, outcome.Tag, n.tag)
	tasktest.Equal(f.t, outcome.Created, true)
	tasktest.Equal(f.t, f.releases(), before+1)
	tasktest.Equal(f.t, f.markOf(n), outcome.Release.Name)
}

// wantRefused runs the job, which must fail and write nothing.
func (f *fixture) wantRefused(phrases ...string) error {
	f.t.Helper()
	releases, is := f.releases(), f.Streams.Get(sandbox.SampleStream)
	outcome, err := f.job.Run(f.t.Context())
	tasktest.ErrorContains(f.t, err, phrases...)
	tasktest.Equal(f.t, outcome.Created, false)
	tasktest.Equal(f.t, f.releases(), releases)
	tasktest.Equal(f.t, f.Streams.Get(sandbox.SampleStream).Spec, is.Spec)
	return err
}
