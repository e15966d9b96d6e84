package soak

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/setup"
)

const agentDelay = 2 * time.Minute

// hosting is ACM, and the truth about its clusters.
type hosting struct {
	fleet *acm.Fleet
	// clusters are in the order of their waves. The first is the canary.
	clusters []string
	waveOf   map[string]string
	// proxied has the rollout's token on each cluster that has not left.
	proxied map[string]string
	// given is each cluster's override, and had all the earlier ones.
	given map[string]string
	had   map[string][]string
	// byUndo is set for a cluster whose override an undo has given it.
	byUndo map[string]bool
	// hotfixes are by image.
	hotfixes  map[string]*hotfix
	awaitsFix bool
	// upsetUntil is the end of the latest trouble for which a good image's rollout may stop.
	upsetUntil time.Time
	// onCanaryChange, if set, is called once, soon after the canary is next given an image.
	onCanaryChange func()
}

func (w *world) nameClusters() {
	w.waveOf = map[string]string{}
	for i, wave := range []string{"canary", "stage", "stage", "prod", "prod", "prod"} {
		w.clusters = append(w.clusters, fmt.Sprint("mc-", i))
		w.waveOf[w.clusters[i]] = wave
	}
}

func (w *world) startFleet() {
	w.fleet = &acm.Fleet{Hub: sandbox.NewCluster(), Default: "example.com/mce/operator@sha256:" + strings.Repeat("0", 64)}
	w.proxied, w.given, w.had = map[string]string{}, map[string]string{}, map[string][]string{}
	w.byUndo, w.hotfixes = map[string]bool{}, map[string]*hotfix{}
	w.fleet.Hub.Put(setup.Objects(w.rendered, setup.Hub)...)
	for _, cluster := range w.clusters {
		w.join(cluster)
	}
	w.upsetUntil = time.Time{}
}

// join imports a new cluster, and applies the rendered files for it.
func (w *world) join(cluster string) {
	member := w.fleet.Add(cluster, "env: "+w.waveOf[cluster])
	member.AsOwner(func(t *acm.Tenants) { t.Add(busyTenant, 1) })
	if cluster == w.clusters[0] { // The others act at once, which saves a look at each.
		member.SetAgent(agentDelay, false)
	}
	member.Put(setup.Objects(w.rendered, setup.Hosting)...)
	w.proxied[cluster] = member.Token(kube.RefOf(member.List("ServiceAccount")[0]), 0)
	for _, object := range setup.Objects(w.rendered, setup.Hub) {
		if object.GetNamespace() == cluster {
			w.fleet.Hub.Put(object)
		}
	}
	w.note("%s has joined", cluster)
	w.upset(0)
}

// leave detaches a cluster, which deletes its namespace on the hub.
func (w *world) leave(cluster string) {
	hub := w.fleet.Hub.Client(administrator, network.Policy{})
	for _, kind := range []string{"ManagedCluster", "ManagedClusterAddOn", "ConfigMap", "Role", "RoleBinding"} {
		for _, object := range w.fleet.Hub.List(kind) {
			if object.GetNamespace() == cluster || object.GetName() == cluster {
				resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
				check(kube.Resource[json.RawMessage](resource).DeleteByName(w.t.Context(), hub, kube.RefOf(object)))
			}
		}
	}
	delete(w.proxied, cluster)
	delete(w.given, cluster)
	delete(w.had, cluster)
	w.upset(0)
}

// present returns the clusters that have not left.
func (w *world) present() []string {
	return slices.DeleteFunc(slices.Clone(w.clusters), func(cluster string) bool { return w.proxied[cluster] == "" })
}

// serveProxy asks the hub about a token, and then acts on the cluster as that account.
func (w *world) serveProxy(out http.ResponseWriter, request *http.Request) {
	cluster, token := strings.Split(request.URL.Path, "/")[1], tokenOf(request)
	switch {
	case w.proxied[cluster] == "":
		http.Error(out, acm.AgentAway.Text, acm.AgentAway.Status)
	case token == administrator:
		w.fleet.ServeHTTP(out, request)
	case refuses(w.fleet.Hub, token):
		w.upset(0)
		http.Error(out, acm.BadToken.Text, acm.BadToken.Status)
	default:
		request.Header.Set("Authorization", "Bearer "+w.proxied[cluster])
		w.fleet.ServeHTTP(out, request)
	}
}

func (w *world) stopAgent(cluster string, length time.Duration) {
	w.inflict("an agent that is down", fmt.Sprint(cluster, ", for ", length.Round(time.Minute)))
	member := w.fleet.Member(cluster)
	member.SetAgent(agentDelay, true)
	w.upset(length + agentDelay)
	w.after(length, func() { member.SetAgent(agentDelay, false) })
}
