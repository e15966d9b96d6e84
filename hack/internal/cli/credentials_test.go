package cli_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightshift/nightshift/hack/internal/cli"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const prunerSecret = "hypershift-ci-pruner-credentials"

var taggerAccount = kube.Ref{Namespace: "hypershift", Name: "nightly-tagger"}

func (m *team) tagger() string { return m.stored(taggerSecret, "kubeconfig") }

func TestCredentialsAreMadeAndRotated(t *testing.T) {
	m := newTeam(t).withAccounts()
	tasktest.Contains(t, m.must("credentials --dry-run"), "would store")
	tasktest.Equal(t, len(m.CI.List("Secret"))+len(m.tagger()), 0)

	inAYear := time.Now().UTC().AddDate(0, 0, 365).Format("2006-01")
	printed := m.must("credentials")
	tasktest.Contains(t, printed, "tagger", "pruner", inAYear)
	tasktest.Lacks(t, printed+m.must("credentials --dry-run -o json"), "eyJ", "WARNING")
	first := m.tagger()
	tasktest.Equal(t, m.works(first), true) // So the authority's file was written in.
	tasktest.Contains(t, m.must("credentials --dry-run"), inAYear, "would revoke 1 earlier")
	tasktest.Equal(t, m.tagger(), first)

	m.Konflux.Patch("Release", "status: null")
	m.run("credentials").Failed(t, 3, "nightly-x7k2p")
	second := m.tagger()
	tasktest.Equal(t, []bool{m.works(first), m.works(second), first == second}, []bool{true, true, false})

	m.Konflux.Patch("Release", `status: {conditions: [{type: Released, status: "True"}]}`)
	tasktest.Contains(t, m.must("credentials"), "revoked 2 earlier")
	tasktest.Equal(t, []bool{m.works(first), m.works(second), m.works(m.tagger())}, []bool{false, false, true})
	tasktest.Equal(t, len(m.CI.List("Secret")), 2)
}

func TestOnlyOurOwnTokensAreRevoked(t *testing.T) {
	m := newTeam(t).withAccounts()
	// Another Konflux has a tenant of the same name, which uses the same accounts.
	staging := *m
	staging.Sandbox = tasktest.Sandbox(t)
	staging.CI = m.CI
	staging.logIn(sandbox.AdminToken, sandbox.AdminToken)
	staging.must("credentials")

	byHand := m.CI.Kubeconfig(m.CI.Token(taggerAccount, time.Hour))
	m.store(taggerSecret, byHand)
	tasktest.Contains(t, m.must("credentials"), "the earlier token for https://127.0.0.1", "still works until")
	tasktest.Lacks(t, m.must("credentials"), "WARNING")
	tasktest.Equal(t, []bool{m.works(string(byHand)), m.works(staging.tagger())}, []bool{true, true})

	// rotate-kubeconfig has no login on the CI cluster, so it says how.
	tasktest.Contains(t, m.must("rotate-kubeconfig "+m.WriteFile("by-hand", byHand)),
		"oc delete secret -n hypershift nightly-tagger-")
	m.store(taggerSecret, m.CI.Kubeconfig("dead"))
	tasktest.Lacks(t, m.must("credentials"), "earlier token")
}

func TestCredentialsKilledAtAnyRequest(t *testing.T) {
	m := newTeam(t).withAccounts()
	m.must("credentials")
	for _, lands := range []bool{false, true} {
		for n, killed := int32(1), true; killed; n++ {
			ctx, kill := context.WithCancel(t.Context())
			var seen atomic.Int32
			m.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
				switch count := seen.Add(1); {
				case count < n:
					next.ServeHTTP(w, r)
					return
				case count == n && lands:
					next.ServeHTTP(httptest.NewRecorder(), r)
				}
				kill()
				sandbox.ResetBefore.Inflict(w, r, next)
			})
			args := []string{"credentials", "--kubeconfig", m.kubeconfig, "--config", filepath.Join(m.dir, "nightshift.yaml")}
			code := cli.Execute(ctx, args, nil, io.Discard, io.Discard)
			killed = seen.Load() >= n
			m.Intercept(nil)
			if !m.works(m.tagger()) || !m.works(m.stored(prunerSecret, "kubeconfig")) || (!killed && code != 0) {
				t.Fatalf("killed at request %d, which landed: %t; exit code %d", n, lands, code)
			}
		}
		tasktest.Equal(t, len(m.CI.List("Secret")), 2)
	}
}

// The second run begins and ends between the first one's token and its write.
func TestTwoRotationsAtOnce(t *testing.T) {
	m := newTeam(t).withAccounts()
	m.must("credentials")
	var begun atomic.Bool
	m.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "konflux" && r.Method == http.MethodPatch && begun.CompareAndSwap(false, true) {
			m.must("credentials")
		}
		next.ServeHTTP(w, r)
	})
	m.run("credentials").Failed(t, 1, "someone else")
	tasktest.Equal(t, m.works(m.tagger()), true)
}

func TestALostReplyIsNoFailure(t *testing.T) {
	m := newTeam(t).withAccounts()
	for range 2 {
		var lost sync.Map
		m.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
			_, again := lost.LoadOrStore(server+r.Method+r.URL.Path, true)
			if again || !strings.Contains(r.URL.Path, "/secrets") {
				next.ServeHTTP(w, r)
			} else {
				sandbox.ResetAfter.Inflict(w, r, next)
			}
		})
		m.must("credentials")
		tasktest.Equal(t, m.works(m.tagger()), true)
		tasktest.Equal(t, len(m.CI.List("Secret")), 2)
	}
}

func TestATokenThatFailsItsProofIsNotStored(t *testing.T) {
	m := newTeam(t).withAccounts()
	m.must("credentials")
	before := m.tagger()
	m.CI.PutYAML(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role,
  metadata: {namespace: hypershift, name: nightly-tagger},
rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]}`)
	outcome := m.run("credentials")
	outcome.Failed(t, 1, "administrator")
	tasktest.Contains(t, outcome.Stdout, "revoked 1 earlier") // The pruner's goes on.
	tasktest.Equal(t, []bool{m.tagger() == before, m.works(before)}, []bool{true, true})
	tasktest.Equal(t, len(m.CI.List("Secret")), 2)
	m.run("rotate-kubeconfig "+m.WriteFile("admin", m.CI.Kubeconfig(sandbox.AdminToken))).Failed(t, 1, "administrator")

	m.CI.Delete("ServiceAccount")
	m.run("credentials --dry-run").Failed(t, 1, "no service account hypershift/nightly-tagger")
	m.run("credentials").Failed(t, 1, "no service account hypershift/nightly-tagger")
}

func TestWhereTheUserMayNotMint(t *testing.T) {
	m := newTeam(t).withAccounts()
	m.edit("prune: true", "prune: false\npeople: {users: [me]}\ntokenSecrets: true")
	m.CI.Grant("me", sandbox.Rule("get", "", "secrets"))
	m.logIn(sandbox.AdminToken, "me")
	m.run("credentials").Failed(t, 1, "ask an administrator", "serviceaccounts/token", "nightly-tagger-token")

	m.apply(m.CI, "ci")
	m.CI.Patch("Secret", fmt.Sprintf("data: {token: %s}",
		base64.StdEncoding.EncodeToString([]byte(m.CI.Token(taggerAccount, 0)))))
	tasktest.Contains(t, m.must("credentials"), "never", "stored a new token")
	tasktest.Equal(t, m.works(m.tagger()), true)
	tasktest.Contains(t, m.must("credentials"), "only an administrator")

	// One who may mint, but make no Secret, gets a token that cannot be revoked, and is told so next time.
	m.CI.Grant("me", sandbox.Rule("create", "", "serviceaccounts/token"))
	m.must("credentials")
	tasktest.Contains(t, m.must("credentials"), "still works until")
}

func TestWhereTheClusterGivesOnlyShortTokens(t *testing.T) {
	m := newTeam(t).withAccounts()
	m.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/token") {
			body := string(tasktest.Must(io.ReadAll(r.Body)))
			r.Body = io.NopCloser(strings.NewReader(strings.Replace(body, "31536000", "3600", 1)))
		}
		next.ServeHTTP(w, r)
	})
	m.edit("prune: true", "prune: false")
	tasktest.Contains(t, m.must("credentials"), "consider the key tokenSecrets")

	m.edit("prune: false", "prune: false\npeople: {users: [me]}\ntokenSecrets: true")
	m.CI.Delete("Secret")
	m.apply(m.CI, "ci")
	stored := m.CI.Token(taggerAccount, 0)
	m.CI.Patch("Secret", fmt.Sprintf("data: {token: %s}", base64.StdEncoding.EncodeToString([]byte(stored))))
	tasktest.Lacks(t, m.must("credentials"), "consider")
	tasktest.Contains(t, m.tagger(), stored)
	tasktest.Equal(t, len(m.CI.List("Secret")), 1)
}

func TestTheBashPipelineKeepsItsCredential(t *testing.T) {
	m := newTeam(t).withAccounts()
	m.Konflux.Patch("ReleasePlanAdmission", `spec: {pipeline: {pipelineRef: {resolver: git,
params: [{name: pathInRepo, value: .tekton/pipelines/nightly-release-tag.yaml}]}}}`)
	m.store(taggerSecret, []byte("theirs"))
	tasktest.Contains(t, m.must("credentials"), "is kept", "pruner")
	tasktest.Equal(t, m.tagger(), "theirs")
	m.apply(m.Konflux, "konflux")
	m.must("credentials")
	tasktest.Equal(t, m.works(m.tagger()), true)
}

func TestCredentialsGoOnlyWhereTheFileSays(t *testing.T) {
	m := newTeam(t).withAccounts()
	insecure := regexp.MustCompile(`certificate-authority: .*`).
		ReplaceAll(tasktest.ReadFile(t, m.kubeconfig), []byte("insecure-skip-tls-verify: true"))
	m.run("credentials --ci-kubeconfig "+m.WriteFile("insecure", insecure)).Failed(t, 1, "--certificate-authority")
	m.edit("  ci: app.ci\n", "")
	tasktest.Contains(t, m.run("credentials").Log, "--ci-context")
	tasktest.Equal(t, len(m.CI.List("Secret"))+len(m.tagger()), 0)
	m.must("credentials --ci-context app.ci")
}

func TestNoSecretGoesToAClusterThatIsNotKonflux(t *testing.T) {
	m := newTeam(t).withAccounts()
	m.edit("watch: false", "watch: true")
	m.apply(m.CI, "ci")
	m.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server != "konflux" && strings.Contains(r.URL.Path, "appstudio.redhat.com") {
			next = http.NotFoundHandler()
		}
		next.ServeHTTP(w, r)
	})
	webhook := m.WriteFile("webhook", []byte("https://example.com/s3cr3t"))
	m.run("credentials --context app.ci --webhook-file "+webhook).Failed(t, 1, "is not Konflux", "--context")
	tasktest.Equal(t, len(m.CI.List("Secret")), 0)
}

func TestTheWebhookComesFromAFileOrStandardInput(t *testing.T) {
	m := newTeam(t).withAccounts()
	m.edit("watch: false", "watch: true")
	m.apply(m.CI, "ci")
	const url = "https://example.com/s3cr3t"
	for _, flags := range []string{"", "--webhook-file " + url, "--webhook-file " + m.WriteFile("bad", []byte("s3cr3t"))} {
		outcome := m.run("credentials " + flags)
		tasktest.Equal(t, outcome.Code != 0 && m.tagger() == "", true)
		tasktest.Lacks(t, outcome.Log, "s3cr3t")
	}
	line := "credentials --webhook-file - --kubeconfig " + m.kubeconfig + " --config " + m.dir + "/nightshift.yaml"
	outcome := nightshift(t, "\ufeff"+url+"\r\n", line)
	outcome.Succeeded(t)
	tasktest.Lacks(t, outcome.Stdout+outcome.Log, "s3cr3t")
	m.must("credentials --heartbeat-file " + m.WriteFile("alive", []byte(url+"/alive")))
	tasktest.Equal(t, m.stored("nightly-webhook", "url")+" "+m.stored("nightly-webhook", "heartbeat"),
		url+" "+url+"/alive")
}

func TestTheHubsCredentialHasAContextForEachCluster(t *testing.T) {
	m := newTeam(t).withAccounts()
	behindProxy(t, m.Sandbox, m.sample.Image, "mc-1")
	m.edit("promote: false", "rollout: {clusters: [local-cluster, mc-1]}")
	hosting := tasktest.Sandbox(t).Konflux
	m.apply(m.CI, "ci")
	m.apply(m.Konflux, "hub")
	m.apply(hosting, "hosting")
	m.run("credentials").Failed(t, 1, "no context named mc-1")

	m.logIn(sandbox.AdminToken, sandbox.AdminToken, map[string][]byte{"mc-1": hosting.Kubeconfig(sandbox.AdminToken)})
	m.must("credentials")
	first := m.stored("hypershift-hub-credentials", "kubeconfig")
	tasktest.Contains(t, m.must("credentials"), "revoked 2 earlier")
	onHosting := func(text string) bool {
		return m.works(strings.Replace(text, "current-context: acm:hub", "current-context: mc-1", 1))
	}
	second := m.stored("hypershift-hub-credentials", "kubeconfig")
	tasktest.Equal(t, []bool{m.works(first), onHosting(first), m.works(second), onHosting(second)},
		[]bool{false, false, true, true})
	tasktest.Equal(t, len(hosting.List("Secret")), 1)
}
