package stream_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

const prefix = "release.openshift.io/"

var (
	// patient suits servers that answer, however busy the machine is.
	patient = network.Policy{}
	// impatient suits an outage, since its pauses between retries are short.
	impatient = network.Policy{Timeout: 500 * time.Millisecond}
)

// A fixture is a sandbox with a watched stream.
type fixture struct {
	*sandbox.Sandbox
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	f := fixture{tasktest.Sandbox(t), t}
	f.Streams.Watch(sandbox.SampleStream, sandbox.SampleConfig)
	return f
}

func newHistory(t *testing.T) fixture {
	s, _ := tasktest.History(t)
	return fixture{s, t}
}

// A way is one of the ways to read a stream.
type way string

const (
	cluster              way = "the cluster"
	clusterAndController way = "the cluster and the controller"
	controllerAlone      way = "the controller alone"
	withoutPayloads      way = "the controller, and the cluster but for its payloads"
)

var allWays = []way{cluster, clusterAndController, controllerAlone}

func (f fixture) source(by way) stream.Source {
	if by == controllerAlone {
		return stream.Source{Controller: f.Controller.URL, Name: "hypershift", Network: patient}
	}
	source := stream.Source{
		CI: f.CI.Client(sandbox.AdminToken, patient), Imagestream: sandbox.SampleStream, Network: patient,
	}
	if by == withoutPayloads {
		f.CI.Grant("tagger", sandbox.Rule("get", "image.openshift.io", "imagestreams"))
		source.CI = f.CI.Client("tagger", patient)
	}
	if by != cluster {
		source.Controller = f.Controller.URL
	}
	return source
}

func (f fixture) read(source stream.Source) *stream.Stream {
	f.t.Helper()
	found, err := source.Read(f.t.Context())
	tasktest.NoError(f.t, err)
	return found
}

// eachWay runs a subtest for each of the ways.
func (f fixture) eachWay(ways []way, test func(t *testing.T, source stream.Source, found *stream.Stream)) {
	for _, by := range ways {
		source := f.source(by)
		found := f.read(source)
		f.t.Run(string(by), func(t *testing.T) { test(t, source, found) })
	}
}

func ago(age time.Duration) time.Time { return time.Now().Add(-age).Truncate(time.Second) }

func nameAt(at time.Time) string {
	return tasktest.Must(nightly.New("1.0.0-1-gabcdef0123", at)).String()
}

// addTag adds a candidate. Its image is in the component's repository, and nothing ever asks for it.
func (f fixture) addTag(tag, component string, arrived time.Time) {
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(tag)))
	image := f.Registry.Host + "/tenant/" + component + "@" + digest
	is := f.Streams.Get(sandbox.SampleStream)
	is.Spec.Tags = append(is.Spec.Tags, imagev1.TagReference{
		Name: tag, Annotations: nightly.Origin{Component: component}.Annotations(),
		From: &corev1.ObjectReference{Kind: "DockerImage", Name: image},
	})
	is.Status.Tags = append(is.Status.Tags, imagev1.NamedTagEventList{
		Tag: tag, Items: []imagev1.TagEvent{{Created: metav1.NewTime(arrived), Image: digest}},
	})
	f.Streams.Put(is)
}

// addAdopted adds a nightly that was adopted as soon as it arrived, and returns its tag.
func (f fixture) addAdopted(component string, age time.Duration, stage sandbox.VerificationStage) string {
	at := ago(age)
	f.addTag(nameAt(at), component, at)
	f.Controller.Adopt(nameAt(at), at, stage)
	return nameAt(at)
}

// annotate sets an annotation of a tag, or removes it if the value is "".
func (f fixture) annotate(tag, key, value string) {
	is := f.Streams.Get(sandbox.SampleStream)
	i := slices.IndexFunc(is.Spec.Tags, func(t imagev1.TagReference) bool { return t.Name == tag })
	is.Spec.Tags[i].Annotations[key] = value
	if value == "" {
		delete(is.Spec.Tags[i].Annotations, key)
	}
	f.Streams.Put(is)
}

func (f fixture) configure(config string) {
	is := f.Streams.Get(sandbox.SampleStream)
	is.Annotations[prefix+"config"] = config
	f.Streams.Put(is)
}

// answerWith has handler answer each request whose path has the given part.
func (f fixture) answerWith(part string, handler http.HandlerFunc) {
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, part) {
			next = handler
		}
		next.ServeHTTP(w, r)
	})
}

func reply(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, code) }
}

func states(s *stream.Stream) (states []stream.State) {
	for _, n := range s.Nightlies {
		states = append(states, n.State)
	}
	return states
}

func wantLatest(t *testing.T, found *stream.Stream, tag string) {
	t.Helper()
	latest, err := found.Accepted(stream.Latest)
	tasktest.NoError(t, err)
	tasktest.Equal(t, latest.Tag, tag)
}

// errorOf drops a call's value.
func errorOf[T any](_ T, err error) error { return err }
