package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A clusterProxy serves each cluster under /NAME, as ACM's does. The clusters are in memory, so the real API server
// says who is asking, and its RBAC stands for theirs.
type clusterProxy struct {
	clusters map[string]http.Handler
	hubURL   string
	hub      *http.Client
}

func newClusterProxy(clusters map[string]http.Handler) *clusterProxy {
	loader := clientcmd.NewDefaultClientConfigLoadingRules()
	config := tasktest.Must(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loader, nil).ClientConfig())
	return &clusterProxy{clusters: clusters, hubURL: config.Host, hub: tasktest.Must(rest.HTTPClientFor(config))}
}

func (p *clusterProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, path, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	cluster := p.clusters[name]
	isReview := strings.HasSuffix(path, "/selfsubjectaccessreviews")
	if cluster == nil || (r.Method != http.MethodGet && !isReview) {
		http.Error(w, "this proxy only reads, and only its own clusters", http.StatusBadRequest)
		return
	}
	user := p.userOf(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if user == "" {
		http.Error(w, "the hub does not know that token", http.StatusUnauthorized)
		return
	}
	if r.Method == http.MethodPost {
		review := tasktest.Must(http.NewRequest(http.MethodPost, p.hubURL+"/"+path, r.Body))
		review.Header = http.Header{"Impersonate-User": {"cluster:hub:" + user}, "Content-Type": {"application/json"},
			"Impersonate-Group": {"system:authenticated"}}
		code, answer := p.askHub(review)
		w.WriteHeader(code)
		_, _ = io.WriteString(w, answer)
		return
	}
	// The query is left out, as its token for the next page means nothing to the hub.
	same := tasktest.Must(http.NewRequest(http.MethodGet, p.hubURL+"/"+path, nil))
	same.Header.Set("Impersonate-User", "cluster:hub:"+user)
	if code, answer := p.askHub(same); code != http.StatusOK && code != http.StatusNotFound {
		http.Error(w, answer, code)
		return
	}
	r.Header.Set("Authorization", "Bearer "+sandbox.AdminToken)
	http.StripPrefix("/"+name, cluster).ServeHTTP(w, r)
}

// userOf returns "" for a token that is not valid.
func (p *clusterProxy) userOf(token string) string {
	review := strings.NewReader(fmt.Sprintf(`{"spec": {"token": %q}}`, token))
	const path = "/apis/authentication.k8s.io/v1/tokenreviews"
	request := tasktest.Must(http.NewRequest(http.MethodPost, p.hubURL+path, review))
	request.Header.Set("Content-Type", "application/json")
	_, answer := p.askHub(request)
	return gjson.Get(answer, "status.user.username").Str
}

func (p *clusterProxy) askHub(request *http.Request) (code int, answer string) {
	response := tasktest.Must(p.hub.Do(request))
	defer response.Body.Close()
	return response.StatusCode, string(tasktest.Must(io.ReadAll(response.Body)))
}
