package cisecret_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var (
	secret   = kube.Ref{Namespace: "tenant", Name: cisecret.DefaultName}
	stream   = sandbox.SampleStream
	noStream = kube.Ref{Namespace: "team", Name: "absent"}
)

func TestParse(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	expiry := func(token string) time.Time {
		return tasktest.Must(cisecret.Parse(s.CI.Kubeconfig(token), tasktest.Quick)).Expires
	}
	jwt := func(claims string) string {
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	}
	tasktest.Equal(t, expiry(jwt(`{"exp": 2000000000}`)), time.Unix(2000000000, 0))
	tasktest.Equal(t, expiry(jwt(`{}`)), time.Time{})
	tasktest.Equal(t, expiry("opaque"), time.Time{})

	_, err := cisecret.Parse([]byte(" \n"), tasktest.Quick)
	tasktest.ErrorContains(t, err, "missing or empty")
}

func TestRotate(t *testing.T) {
	t.Parallel()
	type rotation struct {
		*sandbox.Sandbox
		current, next []byte
		streams       []kube.Ref
	}
	for name, c := range map[string]struct {
		arrange   func(*rotation)
		complaint string
		unchanged bool
	}{
		"an empty stream":           {arrange: func(*rotation) {}},
		"only some registries":      {arrange: func(r *rotation) { r.Streams.AllowRegistries(r.Registry.Host) }},
		"a stream yet to be made":   {arrange: func(r *rotation) { r.streams = []kube.Ref{noStream} }},
		"the secret has it already": {arrange: func(r *rotation) { r.current = r.next }, unchanged: true},

		"no destination": {arrange: func(r *rotation) { r.streams = nil }, complaint: "there is no destination"},
		"revoked":        {arrange: func(r *rotation) { r.next = r.CI.Kubeconfig("revoked") }, complaint: "was revoked"},
		"no right to tag": {complaint: "it needs get on imagestreams and create on", arrange: func(r *rotation) {
			r.Streams.AllowRegistries(r.Registry.Host)
			r.CI.Grant("next", sandbox.Rule("get", "image.openshift.io", "imagestreams"))
		}},
		"another cluster, without the stream": {complaint: "has no imagestream team/absent", arrange: func(r *rotation) {
			r.current = r.Konflux.Kubeconfig("old")
			r.streams = []kube.Ref{noStream, stream}
		}},
		"a second user": {complaint: "the credentials of 2 users", arrange: func(r *rotation) {
			r.next = append(r.next, "- {name: second, user: {token: private}}\n"...)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := tasktest.Sandbox(t)
			s.Streams.Watch(stream, sandbox.SampleConfig)
			s.CI.Grant("next", sandbox.Rule("get,create", "image.openshift.io", "imagestreams,imagestreamtags"))
			r := rotation{
				Sandbox: s, current: s.CI.Kubeconfig("old"), next: s.CI.Kubeconfig("next"), streams: []kube.Ref{stream},
			}
			c.arrange(&r)
			s.Konflux.PutYAML(fmt.Sprintf(
				`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s}, data: {kubeconfig: %s, other: a2VwdA==}}`,
				secret.Namespace, secret.Name, base64.StdEncoding.EncodeToString(r.current)))
			konflux := s.Konflux.Client(sandbox.AdminToken, tasktest.Quick)

			credential := tasktest.Must(cisecret.Parse(r.next, tasktest.Quick))
			use := cisecret.Use{Purpose: cisecret.Tagger, Streams: r.streams}
			rotated, err := credential.Rotate(t.Context(), konflux, secret, use)
			want := r.next
			if c.complaint == "" {
				tasktest.NoError(t, err)
			} else {
				tasktest.ErrorContains(t, err, c.complaint)
				tasktest.Equal(t, errors.Is(err, cisecret.ErrUnproven), name != "no destination" && name != "a second user")
				want = r.current
			}
			tasktest.Equal(t, rotated.Changed, c.complaint == "" && !c.unchanged)
			tasktest.Equal(t, tasktest.Must(account.Read(t.Context(), konflux, secret)), want)
			other, _, _ := unstructured.NestedString(s.Konflux.List("Secret")[0].Object, "data", "other")
			tasktest.Equal(t, other, "a2VwdA==")
			tasktest.Equal(t, len(s.Streams.Get(stream).Spec.Tags), 0)
		})
	}
}

func TestDestinations(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	putAdmission := func(name, destination string) {
		s.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: ReleasePlanAdmission,
metadata: {namespace: tenant, name: %s}, spec: {data: {mapping: {components: [
{name: operator, destination-imagestream: %q}, {name: cli}]}}}}`, name, destination))
	}
	cluster := s.Konflux.Client(sandbox.AdminToken, tasktest.Quick)
	putAdmission("a", stream.String())
	putAdmission("b", stream.String())
	putAdmission("c", noStream.String())
	tasktest.Equal(t, tasktest.Must(cisecret.Destinations(t.Context(), cluster, "tenant")), []kube.Ref{stream, noStream})

	putAdmission("d", "nightly")
	_, err := cisecret.Destinations(t.Context(), cluster, "tenant")
	tasktest.ErrorContains(t, err, "ReleasePlanAdmission d", "is not an imagestream")
}
