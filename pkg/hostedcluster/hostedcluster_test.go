package hostedcluster_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/hostedcluster"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// objects are a cluster of 4.20.1 whose control plane operator does not have the override.
const objects = `
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedCluster
metadata: {namespace: clusters, name: my.cluster, annotations: {}}
spec: {platform: {type: AWS}, release: {image: "example.com/release@sha256:ab"}}
status: {version: {desired: {image: "example.com/release@sha256:ab", version: 4.20.1}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: hypershift, name: operator}
spec: {template: {spec: {containers: [{name: operator, env: [{name: ENABLE_CPO_OVERRIDES, value: "1"}]}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: clusters-my-cluster, name: control-plane-operator}
spec: {template: {spec: {containers: [{name: control-plane-operator, image: deployed}]}}}
---
apiVersion: v1
kind: Pod
metadata: {namespace: clusters-my-cluster, name: first, labels: {app: control-plane-operator}}
spec: {containers: [{name: sidecar, image: other}, {name: control-plane-operator, image: image-1}]}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {namespace: clusters-my-cluster, name: second, labels: {app: control-plane-operator}}
spec: {containers: [{name: control-plane-operator, image: image-2}]}
status: {phase: Running}`

var myCluster = kube.Ref{Namespace: "clusters", Name: "my.cluster"}

// verify takes pairs of a text in the objects and its replacement.
func verify(t *testing.T, s *sandbox.Sandbox, edits ...string) (*hostedcluster.Verification, error) {
	s.Konflux.PutYAML(strings.NewReplacer(edits...).Replace(objects))
	overrides := tasktest.Must(cpo.Load([]byte(`platforms: {aws: {overrides: [{version: 4.20.1, cpoImage: hotfix}]}}`)))
	return hostedcluster.Verify(t.Context(), s.Konflux.Client(sandbox.AdminToken, tasktest.Quick), overrides, myCluster)
}

func TestCauses(t *testing.T) {
	t.Parallel()
	const annotation = `annotations: {hypershift.openshift.io/control-plane-operator-image: ""}`
	const newerControlPlane = "controlPlaneRelease: {image: example.com/release:4.21.0-multi}, release: {"
	for cause, edits := range map[string][]string{
		"overrides are off":         {`value: "1"`, `value: "true"`},
		"wins over any override":    {"annotations: {}", annotation},
		`no entry for "4.20.2"`:     {"version: 4.20.1", "version: 4.20.2"},
		`no entry for "4.20.3"`:     {"version: 4.20.1", "version: 4.20.3", "image-1", `""`, "image-2", `""`},
		`no entry for "4.21.0"`:     {"release: {", newerControlPlane},
		"a rollout is under way":    {"deployed", "hotfix", "image-1", "hotfix"},
		"do not all run it yet":     {"deployed", "hotfix", "image-1", "hotfix", "image-2", "hotfix", "Running", "Pending"},
		"probably built with":       {},
		"unknown: overrides may be": {"namespace: hypershift", "namespace: elsewhere"},
		"could not be read":         {"name: control-plane-operator}", "name: other}"},
	} {
		tasktest.Contains(t, tasktest.Must(verify(t, tasktest.Sandbox(t), edits...)).Cause, cause)
	}
}

func TestEveryRunningPodHasTheImage(t *testing.T) {
	t.Parallel()
	want := &hostedcluster.Verification{
		Platform: "aws", Version: "4.20.1", Selected: "hotfix", Running: []string{"hotfix"},
	}
	for name, edits := range map[string][]string{
		"both pods":            {"image-2", "hotfix"},
		"one is being deleted": {"name: second", `name: second, deletionTimestamp: "2026-10-02T08:00:00Z"`},
		"named in the history": {"image-2", "hotfix", "desired: {", "history: [{", "4.20.1}", "4.20.1}]"},
		"the control plane's":  {"image-2", "hotfix", "status: {version:", "status: {controlPlaneVersion:"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := verify(t, tasktest.Sandbox(t), append(edits, "image-1", "hotfix")...)
			tasktest.NoError(t, err)
			tasktest.Equal(t, got, want)
		})
	}
}

func TestWhatCannotBeVerified(t *testing.T) {
	t.Parallel()
	_, err := verify(t, tasktest.Sandbox(t), "my.cluster", "another")
	expect.Reason(t, err, reason.NotFound, "clusters/my.cluster")

	_, err = verify(t, tasktest.Sandbox(t), ", version: 4.20.1", "")
	tasktest.ErrorContains(t, err, "its status does not name it yet")

	s := tasktest.Sandbox(t)
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/pods") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
	_, err = verify(t, s)
	expect.Reason(t, err, reason.Forbidden, "pods in clusters-my-cluster")

	_, err = hostedcluster.Verify(t.Context(), nil, new(cpo.Overrides), myCluster)
	tasktest.ErrorContains(t, err, "needs both")
	_, err = hostedcluster.Verify(t.Context(), s.Konflux.Client(sandbox.AdminToken, tasktest.Quick), nil, myCluster)
	tasktest.ErrorContains(t, err, "needs both")
}
