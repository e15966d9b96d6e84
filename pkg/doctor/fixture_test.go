package doctor_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

// history has the objects of the sample's history, and its git server. They are made only once, as their commits and
// images take long to make.
var history struct {
	konflux, payloads []*unstructured.Unstructured
	stream            *imagev1.ImageStream
	sample            *sandbox.Sample
}

func TestMain(m *testing.M) {
	dir := tasktest.Must(os.MkdirTemp("", "doctor-"))
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()
	history.sample = tasktest.Must(s.AddHistory())
	for _, kind := range []string{"PipelineRun", "Snapshot", "ReleasePlan", "ReleasePlanAdmission", "Release", "Secret"} {
		history.konflux = append(history.konflux, s.Konflux.List(kind)...)
	}
	history.payloads = s.CI.List("ReleasePayload")
	history.stream = s.Streams.Get(sandbox.SampleStream)
	m.Run()
}

// A fixture is the sample's history at sandbox.SampleNow, which is 18:00, and a doctor for it. The newest build started
// at 17:30, its Snapshot was made at 17:35, its Release at 17:38, and its tag at 17:40.
type fixture struct {
	t *testing.T
	*sandbox.Sandbox
	doctor doctor.Doctor
	// canned has handlers for the requests whose path ends with their key.
	canned map[string]http.HandlerFunc
}

func newFixture(t *testing.T, changes ...change) *fixture {
	s := tasktest.Sandbox(t)
	s.Konflux.Put(history.konflux...)
	s.CI.Put(history.payloads...)
	s.Streams.Put(history.stream)
	f := &fixture{t: t, Sandbox: s, canned: map[string]http.HandlerFunc{}, doctor: doctor.Doctor{
		Konflux:   s.Konflux.Client(sandbox.AdminToken, tasktest.Quick),
		Namespace: sandbox.SampleNamespace,
		Source:    stream.Source{CI: s.CI.Client(sandbox.AdminToken, tasktest.Quick), Network: tasktest.Quick},
		Now:       func() time.Time { return sandbox.SampleNow },
		Git:       gitsource.Client{Network: tasktest.Quick},
		// The sample's commits are a month older than its tags.
		StaleAfter: 1000 * time.Hour,
	}}
	taggerToken("tagger")(f)
	all(changes...)(f)
	s.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet && server != "git" && !r.URL.Query().Has("dryRun") {
			t.Errorf("the doctor wrote to %s: %s %s", server, r.Method, r.URL)
		}
		if !strings.Contains(r.URL.Path, "/namespaces/") && server == "konflux" {
			t.Errorf("a tenant may not read all namespaces: %s", r.URL)
		}
		for suffix, handler := range f.canned {
			if strings.HasSuffix(r.URL.Path, suffix) {
				next = handler
			}
		}
		next.ServeHTTP(w, r)
	})
	return f
}

// cases maps what a link should say, as "state: part of its message", to the changes that should make it say so. A
// comment after " # " tells equal cases apart.
type cases map[string][]change

// check also requires that a broken link is the first such and has a remedy, and that otherwise nothing is broken.
func (c cases) check(t *testing.T, name string) {
	c.run(t, name, func(t *testing.T, report doctor.Report, link *doctor.Link) {
		if link.State != doctor.Broken {
			link = nil
		}
		tasktest.Equal(t, report.First(doctor.Broken), link)
	})
}

// checkAlone is check for cases in which other links may be broken.
func (c cases) checkAlone(t *testing.T, name string) {
	c.run(t, name, func(*testing.T, doctor.Report, *doctor.Link) {})
}

func (c cases) run(t *testing.T, name string, more func(*testing.T, doctor.Report, *doctor.Link)) {
	for title, changes := range c {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			report, err := newFixture(t, changes...).doctor.Examine(t.Context())
			tasktest.NoError(t, err)
			link := linkOf(report, name)
			want, _, _ := strings.Cut(title, " # ")
			state, phrase, _ := strings.Cut(want, ": ")
			if string(link.State) != state || !strings.Contains(link.Message, phrase) {
				t.Errorf("got %+v", link)
			}
			tasktest.Equal(t, link.Remedy != "", link.State == doctor.Broken)
			tasktest.Equal(t, strings.HasPrefix(link.URL, "http"), link.State == doctor.Broken)
			more(t, report, link)
		})
	}
}

func linkOf(report doctor.Report, name string) *doctor.Link {
	return &report.Links[slices.IndexFunc(report.Links, func(l doctor.Link) bool { return l.Name == name })]
}

// A change is made to the fixture before the doctor looks at it.
type change func(*fixture)

func all(changes ...change) change {
	return func(f *fixture) {
		for _, change := range changes {
			change(f)
		}
	}
}

// patch changes every object of a kind. Each field is a top-level key of a merge patch, in YAML.
func patch(kind string, fields ...string) change {
	return func(f *fixture) { f.Konflux.Patch(kind, "{"+strings.Join(fields, ", ")+"}") }
}

func remove(kind string) change { return func(f *fixture) { f.Konflux.Delete(kind) } }

// put stores an object in the tenant. Each field is one of its top-level keys, in YAML.
func put(kind, name string, fields ...string) change {
	version := "appstudio.redhat.com/v1alpha1"
	if strings.HasSuffix(kind, "Run") {
		version = "tekton.dev/v1"
	}
	text := fmt.Sprintf(`{apiVersion: %s, kind: %s, %s}`, version, kind, strings.Join(fields, ", "))
	return func(f *fixture) {
		object := sandbox.Objects(text)[0]
		object.SetNamespace(sandbox.SampleNamespace)
		object.SetName(name)
		f.Konflux.Put(object)
	}
}

// madeAt is the metadata of an object that was made at a time of the sample's last day, such as "17:55".
func madeAt(clock string, more ...string) string {
	return fmt.Sprintf(`metadata: {creationTimestamp: "2026-10-02T%s:00Z", %s}`, clock, strings.Join(more, ", "))
}

func conditions(list ...string) string {
	return `status: {conditions: [` + strings.Join(list, ", ") + `]}`
}

func later(d time.Duration) change {
	return func(f *fixture) { f.doctor.Now = func() time.Time { return sandbox.SampleNow.Add(d) } }
}

// answer gives this reply to every request whose path ends with suffix.
func answer(suffix string, code int, body string) change {
	return func(f *fixture) {
		f.canned[suffix] = func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, code) }
	}
}

func forbid(suffix string) change { return answer(suffix, http.StatusForbidden, "forbidden") }

func (f *fixture) setKubeconfig(text []byte) {
	f.Konflux.Patch("Secret", fmt.Sprintf("data: {kubeconfig: %q}", base64.StdEncoding.EncodeToString(text)))
}

// token puts a kubeconfig with this token in the Secret.
func token(token string) change { return func(f *fixture) { f.setKubeconfig(f.CI.Kubeconfig(token)) } }

// taggerToken is token for one that has the rights of tag-image.
func taggerToken(name string) change {
	const group = "image.openshift.io"
	return all(token(name), func(f *fixture) {
		f.CI.Grant(name, sandbox.Rule("get", group, "imagestreams"), sandbox.Rule("create", group, "imagestreamtags"))
	})
}

func editStream(edit func(*imagev1.ImageStream)) change {
	return func(f *fixture) {
		is := f.Streams.Get(sandbox.SampleStream)
		edit(is)
		f.Streams.Put(is)
	}
}

// dropTags removes the n newest tags. From the newest, the sample's are a candidate, verifying, skipped, Rejected,
// Accepted, a failed import, and Accepted.
func dropTags(n int) change {
	timestamp := func(tag imagev1.TagReference) string {
		_, after, _ := strings.Cut(tag.Name, ".nightly-")
		return after
	}
	return editStream(func(is *imagev1.ImageStream) {
		slices.SortFunc(is.Spec.Tags, func(a, b imagev1.TagReference) int {
			return strings.Compare(timestamp(b), timestamp(a))
		})
		is.Spec.Tags = is.Spec.Tags[n:]
	})
}

// mapping replaces the admission's mapping with these entries.
func mapping(entries ...string) change {
	return patch("ReleasePlanAdmission", `spec: {data: {mapping: {components: [`+strings.Join(entries, ", ")+`]}}}`)
}

// secondComponent is built beside the operator, and mapped to this imagestream.
func secondComponent(destination string) change {
	return all(
		patch("Snapshot", `spec: {components: [{name: hypershift-operator-main}, {name: second}]}`),
		mapping(operatorEntry, `{name: second, destination-imagestream: `+destination+`}`))
}

// Parts of objects, in YAML.
const (
	ourStream     = "hypershift/hypershift-operator-main-nightly"
	operatorEntry = `{name: hypershift-operator-main, destination-imagestream: ` + ourStream + `}`
	ofOperator    = `spec: {application: hypershift-operator, components: [{name: hypershift-operator-main}]}`
	testsPassed   = `{type: AppStudioTestSucceeded, status: "True"}`
	testsFailed   = `{type: AppStudioTestSucceeded, status: "False"}`
	autoReleased  = `{type: AutoReleased, status: "True", message: The Snapshot was auto-released}`
	runSucceeded  = `{type: Succeeded, status: "True"}`
	runFailed     = `{type: Succeeded, status: "False", message: no space}`
	offLabel      = `release.appstudio.openshift.io/auto-release: "false"`
)

var (
	autoReleaseOff = patch("ReleasePlan", `metadata: {labels: {`+offLabel+`}}`)
	stillTesting   = put("Snapshot", "next", madeAt("17:55"), ofOperator)
	// notReleased leaves the Snapshots eligible, as if integration-service had not yet seen them.
	notReleased  = all(remove("Release"), patch("Snapshot", conditions(testsPassed)))
	secondStream = all(secondComponent("hypershift/second"), func(f *fixture) {
		f.Streams.Watch(kube.Ref{Namespace: "hypershift", Name: "second"}, sandbox.SampleConfig)
	})
)
