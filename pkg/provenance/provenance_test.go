package provenance_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/provenance"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

func TestTheKeyComesFromThePolicy(t *testing.T) {
	f := newFixture(t)
	f.finish()
	f.gate.Settings.PublicKeys = nil
	f.servers.Konflux.PutYAML(f.signer.(*sandbox.Chains).KeySecret() + `
---
{apiVersion: v1, kind: Secret, metadata: {namespace: tenant, name: empty}}
---
{apiVersion: appstudio.redhat.com/v1alpha1, kind: EnterpriseContractPolicy, metadata: {namespace: tenant, name: policy},
 spec: {publicKey: "k8s://openshift-pipelines/public-key"}}`)
	withKey := func(key string) string { return fmt.Sprintf(`{"sources": [], "publicKey": %q}`, key) }

	for _, policy := range []string{
		withKey(f.PublicKey()), withKey(strings.ReplaceAll(f.PublicKey(), "\n", "\r\n")),
		withKey("k8s://openshift-pipelines/public-key"), "tenant/policy",
	} {
		f.gate.Policy = policy
		f.want("")
	}
	for policy, phrase := range map[string]string{
		"":                                 "there is no policy",
		"{}":                               "keyless",
		`{"identity": {"subject": "any"}}`: "keyless",
		"{":                                "reading the policy",
		"tenant/missing":                   "EnterpriseContractPolicy tenant/missing",
		withKey("k8s://tenant/missing"):    "the Secret tenant/missing",
		withKey("k8s://tenant/empty"):      "has no cosign.pub",
		withKey("awskms://key"):            "neither PEM nor k8s://",
	} {
		f.gate.Policy = policy
		report, err := f.verify()
		expect.Reason(t, err, reason.NoSigningKey, phrase)
		tasktest.Equal(t, report.Pass(), false)
	}

	f.gate.Policy = "tenant/policy"
	f.gate.Settings.PublicKeys = []string{sandbox.NewChains(f.servers.Registry).PublicKey()}
	f.want("signature")
	f.gate.Settings.PublicKeys = append(f.gate.Settings.PublicKeys, f.PublicKey())
	f.want("")

	// A key that was pasted under another is often indented further.
	f.gate.Settings.PublicKeys = []string{strings.Join(f.gate.Settings.PublicKeys, "  ")}
	f.want("")
}

func wantNothingChecked(t *testing.T, report provenance.Report) {
	t.Helper()
	if report.Pass() || len(report.Passed)+len(report.Refusals) > 0 {
		t.Errorf("got %+v, want an empty report that is no pass", report)
	}
}

func TestAnOutageIsNoPassAndNoRefusal(t *testing.T) {
	for _, down := range []string{"registry .sig", "registry .att", "registry /blobs/", "git /", "konflux /"} {
		t.Run(down, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.finish()
			f.servers.Konflux.PutYAML(f.signer.(*sandbox.Chains).KeySecret())
			f.gate.Settings.PublicKeys, f.gate.Policy = nil, `{"publicKey": "k8s://openshift-pipelines/public-key"}`
			name, path, _ := strings.Cut(down, " ")
			f.servers.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
				if server == name && strings.Contains(r.URL.Path, path) {
					http.Error(w, "down", http.StatusServiceUnavailable)
					return
				}
				next.ServeHTTP(w, r)
			})
			report, err := f.verify()
			tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)
			wantNothingChecked(t, report)

			f.gate.Settings.FailOn = "never"
			report, err = f.verify()
			tasktest.NoError(t, err)
			tasktest.Equal(t, report.Pass(), false)
		})
	}
}

func TestAnOutageIsWaitedForOnce(t *testing.T) {
	for _, down := range []string{"registry /manifests/", "registry .att", "registry /blobs/", "git /"} {
		t.Run(down, func(t *testing.T) {
			t.Parallel()
			// failures counts the requests that fail with n components, which have n signatures and attestations.
			failures := func(n int) int64 {
				f := newFixture(t)
				var components []snapshot.Component
				for i := range n {
					f.finish()
					build, component := f.gate.Settings.Builds[0], f.component
					build.Component, component.Name = fmt.Sprint(i), fmt.Sprint(i)
					f.gate.Settings.Builds, components = append(f.gate.Settings.Builds, build), append(components, component)
				}
				var failed atomic.Int64
				name, path, _ := strings.Cut(down, " ")
				f.servers.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
					if server == name && strings.Contains(r.URL.Path, path) {
						failed.Add(1)
						http.Error(w, "down", http.StatusServiceUnavailable)
						return
					}
					next.ServeHTTP(w, r)
				})
				report, err := f.gate.Run(t.Context(), components)
				tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)
				wantNothingChecked(t, report)
				return failed.Load()
			}
			tasktest.Equal(t, failures(10), failures(1))
		})
	}
}

func TestEveryComponentIsChecked(t *testing.T) {
	f := newFixture(t)
	f.finish()
	report, err := f.gate.Run(t.Context(), []snapshot.Component{{Name: "a"}, f.component, {Name: "b"}})
	expect.Reason(t, err, reason.Provenance, "component a", "rule entry", "1 more refusal")
	tasktest.Equal(t, report.Passed, []string{"operator"})

	report, err = f.gate.Run(t.Context(), nil)
	expect.Reason(t, err, reason.NoComponents)
	tasktest.Equal(t, report.Pass(), false)
}

func TestWrongSettingsFailEvenWhenOnlyReporting(t *testing.T) {
	for phrase, spoil := range map[string]func(b *provenance.Build){
		"must have all of":      func(b *provenance.Build) { b.Refs = nil },
		"with no tag or digest": func(b *provenance.Build) { b.Image += ":latest" },
		`has the ref "v[1"`:     func(b *provenance.Build) { b.Refs = []string{"v[1"} },
		`has the ref "a, b"`:    func(b *provenance.Build) { b.Refs = []string{"a, b"} },
		"give its https URL":    func(b *provenance.Build) { b.Repository = "example.com/team/operator" },
		"two entries":           func(*provenance.Build) {},
	} {
		f := newFixture(t)
		build := f.gate.Settings.Builds[0]
		spoil(&build)
		f.gate.Settings.Builds = append(f.gate.Settings.Builds, build)
		f.gate.Settings.FailOn = "never"
		_, err := f.verify()
		expect.Reason(t, err, reason.BadSettings, phrase)
	}
	f := newFixture(t)
	f.gate.Settings.FailOn, f.gate.Settings.PublicKeys = "never", []string{"k8s://openshift-pipelines/public-key"}
	_, err := f.verify()
	expect.Reason(t, err, reason.BadSettings)
	expect.Reason(t, err, reason.BadSettings, "nightshift.verify-provenance", "public key 1")

	_, err = provenance.Gate{}.Run(t.Context(), nil)
	tasktest.ErrorContains(t, err, "lacks required fields: Registry")
}

func TestTheLimitOfAnAttestation(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	padded := func(statementKiB int) []string {
		return []string{`"_type"`, `"script": "` + strings.Repeat("x", statementKiB<<10) + `", "_type"`}
	}
	f.finish(padded(12 << 10)...) // Base64 makes that just over 16 MiB.
	layer := tasktest.Must(tasktest.Must(remote.Image(tagOf(f.run.Image, ".att"))).Manifest()).Layers[0]
	f.servers.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, layer.Digest.String()) {
			t.Error("the layer was read")
		}
		next.ServeHTTP(w, r)
	})
	f.want("attestation", layer.Digest.String(), "larger than the limit of 16 MiB")

	f.attest(padded(12<<10 - 4)...)
	f.want("")
}

// A checkout's own main may have commits that the server's has not.
func TestACheckoutAnswersForItsOrigin(t *testing.T) {
	f := newFixture(t)
	checkout := sandbox.Repository{Dir: t.TempDir()}
	tasktest.Must(checkout.Git("clone", f.run.GitURL, "."))
	tasktest.Must(checkout.Git("update-ref", "refs/heads/main", f.commits[proposed]))
	f.gate.Git.Checkouts = map[string]string{f.run.GitURL: checkout.Dir}
	f.builtFrom(proposed)
	f.finish()
	f.want("reachable")
	f.builtFrom(tip)
	f.finish()
	f.want("")
}

func TestEachComponentIsHeldToItsOwnRefs(t *testing.T) {
	f := newFixture(t)
	f.finish()
	f.annotate("source-branch", "topic", "branch", "topic")
	f.attest()
	ofTopic, other := f.gate.Settings.Builds[0], f.component
	ofTopic.Component, ofTopic.Refs, other.Name = "other", []string{"topic"}, "other"
	f.gate.Settings.Builds = append(f.gate.Settings.Builds, ofTopic)
	report, err := f.gate.Run(t.Context(), []snapshot.Component{f.component, other})
	tasktest.NoError(t, err)
	tasktest.Equal(t, report.Passed, []string{"operator", "other"})
}

func TestARefusalDoesNotHideAnOutage(t *testing.T) {
	f := newFixture(t)
	f.servers.Intercept(func(_ string, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "down", http.StatusServiceUnavailable)
	})
	var log strings.Builder
	logger := logrus.New()
	logger.SetOutput(&log)
	f.gate.Log = logger
	_, err := f.gate.Run(t.Context(), []snapshot.Component{f.component, {Name: "a"}})
	expect.Reason(t, err, reason.Provenance, "component a", "rule entry")
	tasktest.Contains(t, log.String(), "component operator could not be verified")
}
