package konflux_test

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// Parts of objects, in YAML.
const (
	succeeded = `status: {conditions: [{type: Released, status: "True"}]}`
	failed    = `status: {conditions: [{type: Released, status: "False", reason: Failed}]}`
	running   = `status: {conditions: [{type: Released, status: "False", reason: Progressing}]}`

	ofWidget       = `spec: {snapshot: widget-1, releasePlan: nightly}`
	tested         = `{type: AppStudioTestSucceeded, status: "True"}`
	autoReleased   = `{type: AutoReleased, status: "True", message: The Snapshot was auto-released}`
	autoReleaseOff = `metadata: {labels: {release.appstudio.openshift.io/auto-release: "false"}}`
	widgetPlan     = `spec: {application: widget, target: releng}`
	mapsWidget     = `data: {mapping: {components: [{name: widget-main, destination-imagestream: ci/widget}]}}`
)

var (
	references = konflux.References{
		Release: "team/first", ReleasePlan: "team/nightly", Admission: "releng/nightly",
		Config: "release-service/release-service-config", Snapshot: "team/widget-1",
	}
	firstRelease   = kube.Ref{Namespace: "team", Name: "first"}
	widgetSnapshot = kube.Ref{Namespace: "team", Name: "widget-1"}
)

// A tenant is a Konflux cluster that starts with the five objects that references names.
type tenant struct {
	*sandbox.Sandbox
	client *kube.Client
}

func newTenant(t *testing.T) *tenant {
	s := tasktest.Sandbox(t)
	k := &tenant{s, s.Konflux.Client(sandbox.AdminToken, tasktest.Quick)}
	k.put("Release", references.Release, ofWidget)
	k.put("ReleasePlan", references.ReleasePlan, widgetPlan)
	k.put("ReleasePlanAdmission", references.Admission, `spec: {origin: team, applications: [widget], `+mapsWidget+`}`)
	k.put("ReleaseServiceConfig", references.Config, `spec: {debug: true}`)
	k.put("Snapshot", references.Snapshot, `spec: {application: widget}`, `status: {conditions: [`+tested+`]}`)
	return k
}

// put stores an object under ref, which is namespace/name. Each field is one of its top-level keys, in YAML.
func (k *tenant) put(kind, ref string, fields ...string) {
	const form = `{apiVersion: appstudio.redhat.com/v1alpha1, kind: %s, %s}`
	object := sandbox.Objects(fmt.Sprintf(form, kind, strings.Join(fields, ", ")))[0]
	object.SetNamespace(path.Dir(ref))
	object.SetName(path.Base(ref))
	k.Konflux.Put(object)
}

// allowOnly leaves the client with these verbs on these resources. Both are separated by commas.
func (k *tenant) allowOnly(verbs, resources string) {
	k.Konflux.Grant("limited", sandbox.Rule(verbs, "appstudio.redhat.com", resources))
	k.client = k.Konflux.Client("limited", tasktest.Quick)
}

// forbid refuses every request that matches.
func (k *tenant) forbid(matches func(*http.Request) bool) {
	k.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if matches(r) {
			http.Error(w, "forbidden", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// impatientClient gives up on a server that fails within a tenth of a second.
func (k *tenant) impatientClient() *kube.Client {
	return k.Konflux.Client(sandbox.AdminToken, network.Policy{Timeout: 300 * time.Millisecond})
}

// object decodes top-level keys, in YAML, as a T.
func object[T any](fields ...string) *T {
	decoded := new(T)
	if err := yaml.Unmarshal([]byte("{"+strings.Join(fields, ", ")+"}"), decoded); err != nil {
		panic(err)
	}
	return decoded
}

// names returns the names of objects, separated by spaces.
func names[T any](objects []T) string {
	var all []string
	for i := range objects {
		all = append(all, any(&objects[i]).(metav1.Object).GetName())
	}
	return strings.Join(all, " ")
}

// each runs a parallel subtest for each case.
func each[T any](t *testing.T, cases map[string]T, test func(*testing.T, T)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}
