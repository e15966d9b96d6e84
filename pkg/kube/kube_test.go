package kube_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var configMaps = kube.Resource[corev1.ConfigMap]{Version: "v1", Resource: "configmaps"}

func Example() {
	s := sandbox.Start(os.TempDir())
	defer s.Close()
	s.Konflux.PutYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: team, name: greeting},
  data: {text: hello}}`)
	client := s.Konflux.Client(sandbox.AdminToken, network.Policy{})

	configMaps := kube.Resource[corev1.ConfigMap]{Version: "v1", Resource: "configmaps"}
	found, err := configMaps.Get(context.Background(), client, kube.Ref{Namespace: "team", Name: "greeting"})
	fmt.Println(found.Data["text"], err)
	// Output: hello <nil>
}

func TestKubeconfigAsPeopleSaveIt(t *testing.T) {
	s := tasktest.Sandbox(t)
	clean := string(s.CI.Kubeconfig(sandbox.AdminToken))
	const secret = sandbox.AdminToken
	withCluster := func(field string) string {
		return strings.Replace(clean, "    server:", "    "+field+"\n    server:", 1)
	}
	for name, c := range map[string]struct{ text, complaint string }{
		"clean":         {text: clean},
		"CRLF":          {text: strings.ReplaceAll(clean, "\n", "\r\n")},
		"BOM":           {text: "\ufeff" + clean},
		"comments":      {text: "# for app.ci\n---\n" + clean + "\n# end\n"},
		"JSON":          {text: string(tasktest.Must(kyaml.YAMLToJSON([]byte(clean))))},
		"token block":   {text: strings.Replace(clean, "token: ", "token: |\n      ", 1)},
		"tab":           {text: strings.Replace(clean, "    token", "\ttoken", 1), complaint: "broken at line"},
		"no user":       {text: strings.Replace(clean, "user: sandbox", "user: other", 1), complaint: `no user "other"`},
		"no cluster":    {text: strings.Replace(clean, "cluster: sandbox", "cluster: x", 1), complaint: `no cluster "x"`},
		"empty":         {complaint: "no current-context"},
		"no context":    {text: strings.Replace(clean, "current-context: sandbox", "", 1), complaint: "no current-context"},
		"base64":        {text: base64.StdEncoding.EncodeToString([]byte(clean)), complaint: "not a kubeconfig"},
		"bare token":    {text: sandbox.AdminToken, complaint: "not a kubeconfig"},
		"user twice":    {complaint: `"sandbox" twice`, text: clean + "- {name: sandbox, user: {token: " + secret + "}}\n"},
		"bad proxy":     {complaint: "proxy-url", text: withCluster("proxy-url: ftp://me:" + secret + "@proxy.invalid")},
		"bare slash":    {complaint: "proxy-url", text: withCluster("proxy-url: http://me:1/" + secret + "@proxy.invalid")},
		"bad server":    {complaint: "server", text: strings.Replace(clean, "https://", "https://me:%"+secret+"@", 1)},
		"key as path":   {complaint: "client-key-data", text: strings.Replace(clean, "token: ", "client-key: ", 1)},
		"token as path": {complaint: "tokenFile", text: strings.Replace(clean, "token: ", "tokenFile: ", 1)},
		"plugin": {complaint: "exec plugin", text: strings.Replace(clean, "token: "+sandbox.AdminToken,
			"exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: login}", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			client, err := kube.Kubeconfig{Path: s.WriteFile(name, []byte(c.text)), NoPlugins: true}.Connect(tasktest.Quick)
			if c.complaint != "" {
				expect.Reason(t, err, reason.BadCredentials, c.complaint)
				tasktest.Lacks(t, err.Error(), secret)
				return
			}
			tasktest.NoError(t, err)
			_, err = configMaps.List(t.Context(), client, "team", "")
			tasktest.NoError(t, err)
		})
	}
}

func TestTokenDoesNotFollowARedirect(t *testing.T) {
	s := tasktest.Sandbox(t)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the redirect was followed")
	}))
	defer other.Close()
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	})
	_, err := configMaps.List(t.Context(), s.CI.Client(sandbox.AdminToken, tasktest.Quick), "team", "")
	expect.Reason(t, err, reason.RequestFailed, "redirects")
}

func TestARefusedCredentialNamesItsSecret(t *testing.T) {
	s := tasktest.Sandbox(t)
	list := func(client *kube.Client, err error) error {
		tasktest.NoError(t, err)
		_, err = configMaps.List(t.Context(), client, "team", "")
		return err
	}
	revoked := kube.Kubeconfig{Text: s.CI.Kubeconfig("revoked")}
	err := list(revoked.ConnectSecret(tasktest.Quick, "hub"))
	expect.Reason(t, err, reason.SecretRefused, "secret hub")
	tasktest.Equal(t, errors.Is(err, kube.ErrSecretRefused) && apierrors.IsUnauthorized(err), true)

	// A person's kubeconfig is in no Secret, and a new token does not mend missing rights.
	s.CI.Grant("weak", sandbox.Rule("get", "", "secrets"))
	weak := kube.Kubeconfig{Text: s.CI.Kubeconfig("weak")}
	for reason, err := range map[string]error{
		"Unauthorized": list(revoked.Connect(tasktest.Quick)),
		"Forbidden":    list(weak.ConnectSecret(tasktest.Quick, "hub")),
	} {
		tasktest.ErrorContains(t, err, reason)
		tasktest.Equal(t, errors.Is(err, kube.ErrSecretRefused), false)
	}
}

func TestParseRef(t *testing.T) {
	tasktest.Equal(t, tasktest.Must(kube.ParseRef("team/a.b")), kube.Ref{Namespace: "team", Name: "a.b"})
	for _, text := range []string{"", "name", "/name", "team/", "a/b/c", "team/..", "team/a?x=1", "Team/a"} {
		_, err := kube.ParseRef(text)
		tasktest.ErrorContains(t, err, "must be namespace/name")
	}
}

func TestTheServerLearnsOurNameAndItsWarningsAreShownOnce(t *testing.T) {
	s := tasktest.Sandbox(t)
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		tasktest.Contains(t, r.UserAgent(), "nightshift/")
		w.Header().Add("Warning", `299 - "v1 is deprecated"`)
		next.ServeHTTP(w, r)
	})
	log, logged := tasktest.Log()
	client := s.CI.Client(sandbox.AdminToken, network.Policy{Log: log})
	for range 2 {
		tasktest.Must(configMaps.List(t.Context(), client, "team", ""))
	}
	tasktest.Equal(t, strings.Count(logged.String(), "warns: v1 is deprecated"), 1)
}

func TestASecretThatNamesItsAuthorityByAPathIsNotCalledMissing(t *testing.T) {
	s := tasktest.Sandbox(t)
	byPath := regexp.MustCompile(`certificate-authority-data: .*`).
		ReplaceAll(s.CI.Kubeconfig("tagger"), []byte("certificate-authority: /laptop/ca.crt"))
	_, err := kube.Kubeconfig{Path: s.WriteFile("mounted", byPath)}.ConnectSecret(tasktest.Quick, "tagger")
	expect.Reason(t, err, reason.BadCredentials, "/laptop/ca.crt", "--flatten")
	tasktest.Lacks(t, err.Error(), "create that secret")

	_, err = kube.Kubeconfig{Path: filepath.Join(t.TempDir(), "absent")}.ConnectSecret(tasktest.Quick, "tagger")
	expect.Reason(t, err, reason.BadCredentials, "create that secret")
}
