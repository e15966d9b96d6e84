package soak

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/setup"
)

// The logins of people. One who withdraws a nightly has only the rendered Role for that.
const (
	administrator = sandbox.AdminToken
	withdrawer    = "withdrawer"
)

type credentials struct {
	// accounts has a token of each service account on Konflux.
	accounts map[string]string
	// stored has what nightshift credentials has written, by Secret.
	stored   map[string]credential
	secrets  map[cisecret.Purpose]string
	rotating bool
}

type credential struct {
	kubeconfig []byte
	token      string
	// issuer is the cluster that knows the token.
	issuer *sandbox.Cluster
}

func (w *world) issueCredentials() {
	w.credentials = credentials{accounts: map[string]string{}, stored: map[string]credential{}}
	w.secrets = map[cisecret.Purpose]string{}
	for _, need := range w.config.Credentials() {
		w.secrets[need.Purpose] = need.Secret.Name
	}
	for _, account := range w.Konflux.List("ServiceAccount") {
		w.accounts[account.GetName()] = w.Konflux.Token(kube.RefOf(account), 0)
	}
	var role rbacv1.Role
	w.object(setup.CI, "Role", "nightly-withdrawer", &role)
	w.CI.Grant(withdrawer, role.Rules...)
	w.rotate()
}

// rotate is nightshift credentials, which the operator runs again until it succeeds.
func (w *world) rotate() {
	if w.rotating {
		return
	}
	w.rotating = true
	w.command("credentials", func(in pod) error {
		renewal, _, err := w.config.Renewal(in.ctx, in.connect("konflux", administrator))
		if err == nil {
			renewal.CI, renewal.Hub = in.connect("ci", administrator), in.connect("hub", administrator)
			renewal.Network = in.network
			_, err = renewal.Run(in.ctx)
		}
		in.locked(func() {
			if w.rotating = false; err != nil {
				w.after(6*time.Hour, w.rotate)
			}
		})
		return err
	})
}

// shortenToken is an API server that gives no token for as long as it is asked to.
func (w *world) shortenToken(body []byte) []byte {
	var request authenticationv1.TokenRequest
	check(json.Unmarshal(body, &request))
	life := w.between(20*day, 60*day, "life", time.Now().UnixNano())
	if !w.calm {
		request.Spec.ExpirationSeconds = new(int64(life.Seconds()))
	}
	return tasktest.Must(json.Marshal(request))
}

// observeSecret learns of a new credential, and checks that people are told before it expires.
func (w *world) observeSecret(c call) {
	var secret corev1.Secret
	if check(json.Unmarshal(c.body, &secret)); c.name != "" {
		secret.Name = c.name
	}
	text := secret.Data["kubeconfig"]
	file := tasktest.Must(clientcmd.Load(text))
	stored := credential{kubeconfig: text, token: file.AuthInfos[file.CurrentContext].Token, issuer: w.CI}
	if secret.Name == w.secrets["hub"] {
		stored.issuer = w.fleet.Hub
	}
	w.stored[secret.Name] = stored
	w.touch("trouble")

	expires := tasktest.Must(kube.Kubeconfig{Text: text}.Connect(network.Policy{})).Expires()
	w.after(time.Until(expires)-time.Second, func() {
		if w.stored[secret.Name].token != stored.token || w.isRefused(secret.Name) {
			return
		}
		if !w.told[secret.Name+" expires at "+expires.UTC().Format(time.RFC3339)] {
			w.violated(4, "the credential in %s expires, and nobody was told in time", secret.Name)
		}
		w.after(2*time.Second, func() { w.endToken("an expired token", secret.Name) })
	})
}

var anchors = kube.Resource[corev1.Secret]{Version: "v1", Resource: "secrets"}

// revoke deletes the Secrets to which a credential's tokens are bound.
func (w *world) revoke(secret string) {
	issuer := w.stored[secret].issuer
	if w.isRefused(secret) {
		return
	}
	for _, anchor := range issuer.List("Secret") {
		if anchor.GetAnnotations()["nightshift-secret"] == inTenant(secret).String() {
			check(anchors.DeleteByName(w.t.Context(), issuer.Client(administrator, network.Policy{}), kube.RefOf(anchor)))
		}
	}
	w.endToken("a revoked token", secret)
}

func (w *world) endToken(how, secret string) {
	if secret == w.secrets["watcher"] {
		w.obscuredSince = time.Now()
	}
	w.inflict(how, secret)
	w.touch("trouble")
}

func (w *world) isRefused(secret string) bool {
	stored := w.stored[secret]
	return stored.issuer != nil && refuses(stored.issuer, stored.token)
}

func refuses(cluster *sandbox.Cluster, token string) bool {
	request := httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/api", nil)
	answer := httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token)
	cluster.ServeHTTP(answer, request)
	return answer.Code == http.StatusUnauthorized
}

func tokenOf(request *http.Request) string {
	return strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
}
