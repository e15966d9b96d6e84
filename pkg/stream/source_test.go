package stream_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
	"github.com/nightshift/nightshift/pkg/stream"
)

// The sample's phase annotations all lag at Ready.
func TestEveryWayGivesTheSameVerdicts(t *testing.T) {
	t.Parallel()
	newHistory(t).eachWay(allWays, func(t *testing.T, source stream.Source, found *stream.Stream) {
		if source.CI == nil {
			tasktest.Equal(t, fmt.Sprint(states(found)), "[verifying Rejected Accepted Accepted]")
			tasktest.Contains(t, fmt.Sprint(found.Unseen), "lists only what it has adopted")
			return
		}
		tasktest.Equal(t, fmt.Sprint(states(found)),
			"[candidate verifying skipped Rejected Accepted import failed Accepted]")
		tasktest.Equal(t, found.Unseen, nil)
		candidate := &found.Nightlies[0]
		tasktest.Equal(t, len(candidate.Commit), 40)
		tasktest.NoError(t, source.Jobs(t.Context(), found, candidate))
		tasktest.Equal(t, candidate.Jobs, nil)
	})
}

func TestTagsThatAreNeitherCandidatesNorJudged(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addTag(nameAt(ago(time.Hour)), "operator", time.Time{})
	withoutPhase := f.addAdopted("operator", 2*time.Hour, sandbox.JobsRunning)
	f.annotate(withoutPhase, prefix+"phase", "")
	f.CI.Delete("ReleasePayload")
	tasktest.Equal(t, states(f.read(f.source(cluster))), []stream.State{stream.Importing, stream.Unknown})
}

func TestAStreamWithNoTagYetIsEmpty(t *testing.T) {
	t.Parallel()
	newFixture(t).eachWay(allWays, func(t *testing.T, source stream.Source, found *stream.Stream) {
		tasktest.NoError(t, found.CheckExists())
		tasktest.Equal(t, len(found.Nightlies), 0)
		expect.Is(t, errorOf(found.Accepted(stream.Latest)), stream.ErrNoneAccepted)
		if source.CI == nil {
			tasktest.Contains(t, fmt.Sprint(found.Unseen), "none has arrived yet, or the name is mistyped")
			expect.Reason(t, errorOf(found.Accepted(stream.Latest)), reason.NotAccepted, "the name is mistyped")
		}
	})
}

func TestAnImagestreamThatDoesNotExist(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	source := f.source(cluster)
	source.Imagestream.Name = "mistyped"
	expect.Is(t, f.read(source).CheckExists(), stream.ErrNoImagestream, "hypershift/mistyped")

	source.CI = f.CI.Client("revoked", patient)
	expect.Reason(t, errorOf(source.Read(t.Context())), reason.SecretRefused, "imagestream")
}

func TestOtherAnswersAreNotAnEmptyStream(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	source := f.source(controllerAlone)
	for complaint, answer := range map[string]http.HandlerFunc{
		"404 Not Found: no such page": reply(http.StatusNotFound, "no such page"),
		"403 Forbidden":               reply(http.StatusForbidden, "Unable to find release hypershift"),
		"invalid character":           reply(http.StatusOK, "<html>Log in</html>"),
		"larger than the limit":       reply(http.StatusOK, strings.Repeat(" ", 32<<20)),
	} {
		f.answerWith("/tags", answer)
		tasktest.ErrorContains(t, errorOf(source.Read(t.Context())), "about stream hypershift", complaint)
	}
	source.Controller = strings.TrimPrefix(source.Controller, "http://")
	tasktest.ErrorContains(t, errorOf(source.Read(t.Context())), "must start with https://")
	source.Controller = f.Controller.URL + "/%"
	tasktest.ErrorContains(t, errorOf(source.Read(t.Context())), "well-formed URL")
}

func TestAnAnswerThatIsCutOffIsAskedForAgain(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	tags := reply(http.StatusOK, `{"tags": [{"name": "1.0.0", "phase": "Rejected"}]}`)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			sandbox.CutOff.Inflict(w, r, tags)
		}
		tags(w, r)
	}))
	defer server.Close()
	source := stream.Source{Controller: server.URL, Name: "hypershift", Network: tasktest.Quick}
	source.Network.RootCAs = x509.NewCertPool()
	source.Network.RootCAs.AddCert(server.Certificate())
	found, err := source.Read(t.Context())
	tasktest.NoError(t, err)
	tasktest.Equal(t, states(found), []stream.State{stream.Rejected})
}

func TestReadAsksOnlyForWhatItNeeds(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	requestsOf := func(by way) (requests []string) {
		var mu sync.Mutex
		f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
			mu.Lock()
			requests = append(requests, server+" "+r.URL.RawQuery)
			mu.Unlock()
			next.ServeHTTP(w, r)
		})
		f.read(f.source(by))
		return requests
	}
	f.addTag("candidate", "operator", ago(time.Minute))
	tasktest.Equal(t, len(requestsOf(cluster)), 1)

	f.addAdopted("operator", time.Hour, sandbox.JobsPassed)
	tasktest.Equal(t, requestsOf(cluster), []string{"ci ", "ci limit=500"})
	tasktest.Equal(t, requestsOf(clusterAndController), []string{"ci ", "ci limit=500"})
	tasktest.Equal(t, requestsOf(controllerAlone), []string{"controller ", "controller format=short"})
}

func TestOurPayloadsAreFoundAmongThoseOfOtherStreams(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	other := sandbox.Objects(`{apiVersion: release.openshift.io/v1alpha1, kind: ReleasePayload,
 metadata: {namespace: hypershift}, spec: {payloadCoordinates: {imagestreamName: other}}}`)[0]
	// Their names sort before ours, and fill more than two pages.
	for i := range 600 {
		other.SetName(fmt.Sprint("0.0.", i))
		f.CI.Put(other)
	}
	tag := f.addAdopted("operator", time.Hour, sandbox.JobsPassed)
	wantLatest(t, f.read(f.source(cluster)), tag)
}

func TestAStoppedReadGivesNoStream(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addAdopted("operator", time.Minute, sandbox.JobsPassed)
	for by, part := range map[way]string{cluster: "/releasepayloads", controllerAlone: "/release/"} {
		ctx, stop := context.WithCancel(t.Context())
		f.answerWith(part, func(_ http.ResponseWriter, r *http.Request) {
			stop()
			<-r.Context().Done()
		})
		expect.Is(t, errorOf(f.source(by).Read(ctx)), context.Canceled)
	}
}

func TestRequiredFields(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ci := f.source(cluster).CI
	for _, test := range []struct {
		source  stream.Source
		missing string
	}{
		{stream.Source{Name: "hypershift"}, "CI or Controller"},
		{stream.Source{Controller: f.Controller.URL}, "Name"},
		{stream.Source{CI: ci, Imagestream: kube.Ref{Name: "nightly"}}, "Imagestream"},
		{stream.Source{CI: ci, Imagestream: kube.Ref{Namespace: "hypershift"}}, "Imagestream"},
	} {
		tasktest.ErrorContains(t, errorOf(test.source.Read(t.Context())),
			"stream.Source lacks required fields: "+test.missing)
	}
	tasktest.ErrorContains(t, errorOf(stream.Reporter{}.Report(t.Context(), &stream.Stream{}, &stream.Nightly{})),
		"stream.Reporter lacks required fields: Registry")
}

func TestIsOf(t *testing.T) {
	t.Parallel()
	digest, otherDigest := "@sha256:"+strings.Repeat("a", 64), "@sha256:"+strings.Repeat("b", 64)
	components := []snapshot.Component{
		{Name: "operator", ContainerImage: "example.com/operator" + digest},
		{Name: "cli", ContainerImage: "example.com/cli" + otherDigest},
		{Name: "broken", ContainerImage: "example.com/broken@"},
	}
	for _, test := range []struct {
		component, image string
		want             bool
	}{
		{"operator", "example.com/mirror" + digest, true},
		{"", "example.com/operator" + digest, true},
		{"operator", "example.com/operator" + otherDigest, false},
		{"", "example.com/operator:latest", false},
	} {
		n := stream.Nightly{Image: test.image, Annotations: map[string]string{componentKey: test.component}}
		if got := n.IsOf(components); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestAMalformedAddressOfTheControllerIsNotShown(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"me:secret@host.invalid", "https://me:secret/more@host.invalid"} {
		_, err := stream.Source{Controller: address, Name: "any"}.Read(t.Context())
		tasktest.ErrorContains(t, err, "well-formed URL")
		tasktest.Lacks(t, err.Error(), "secret")
	}
}
