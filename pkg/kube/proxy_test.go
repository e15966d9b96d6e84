package kube_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// newProxy is a server that notes each request. It has the certificate of the sandbox's servers.
func newProxy(t *testing.T) (_ *httptest.Server, requests chan string) {
	requests = make(chan string, 10)
	server := sandbox.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- r.URL.Path + " " + r.Header.Get("Authorization")
		fmt.Fprint(w, "{}")
	}))
	t.Cleanup(server.Close)
	return server, requests
}

func TestProxyGetsTheCredentialUnderTheClustersName(t *testing.T) {
	server, requests := newProxy(t)
	hub := tasktest.Sandbox(t).Konflux.Client("secret", tasktest.Quick)
	for _, end := range []string{"/under", "/under/"} {
		proxy := tasktest.Must(hub.Proxy(server.URL + end))
		for _, name := range []string{"mc-1", "mc-2"} {
			tasktest.Must(configMaps.Get(t.Context(), proxy.Cluster(name), kube.Ref{Namespace: "a", Name: "b"}))
			tasktest.Equal(t, <-requests, "/under/"+name+"/api/v1/namespaces/a/configmaps/b Bearer secret")
		}
	}
}

func TestProxyRefusesAnAddressThatIsNotSafe(t *testing.T) {
	hub := sandbox.NewCluster().Client("token", tasktest.Quick)
	for _, address := range []string{
		"", "proxy.invalid", "http://proxy.invalid", "https:///path", "https://me:secret@proxy.invalid",
		"https://me:%secret@proxy.invalid",
	} {
		_, err := hub.Proxy(address)
		tasktest.ErrorContains(t, err, "must be an https URL with no login")
		tasktest.Lacks(t, err.Error(), "secret")
	}
}

func TestProxyMustHaveATrustedCertificate(t *testing.T) {
	server, requests := newProxy(t)
	for _, insecure := range []bool{false, true} {
		config := &rest.Config{Host: "https://hub.invalid", BearerToken: "secret"}
		config.Insecure = insecure
		proxy := tasktest.Must(tasktest.Must(kube.New(config, tasktest.Quick)).Proxy(server.URL))
		_, err := configMaps.Get(t.Context(), proxy.Cluster("mc-1"), kube.Ref{Namespace: "a", Name: "b"})
		expect.Reason(t, err, reason.RequestFailed, "certificate")
	}
	tasktest.Equal(t, len(requests), 0)
}
