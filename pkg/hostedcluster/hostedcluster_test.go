package hostedcluster_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/hostedcluster"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const objects = `{apiVersion: hypershift.openshift.io/v1beta1, kind: HostedCluster, metadata: {namespace: clusters, name: my.cluster, annotations: {}},
 spec: {platform: {type: AWS}, release: {image: "example.com/release@sha256:ab"}},
 status: {version: {desired: {image: "example.com/release@sha256:ab", version: 4.20.1}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: hypershift, name: operator},
 spec: {template: {spec: {containers: [{name: operator, env: [{name: ENABLE_CPO_OVERRIDES, value: "1"}]}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: clusters-my-cluster, name: control-plane-operator},
 spec: {template: {spec: {containers: [{name: control-plane-operator, image: deployed}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {namespace: clusters-my-cluster, name: pod, labels: {app: control-plane-operator}},
 spec: {containers: [{name: control-plane-operator, image: running}]}, status: {phase: Running}}`

func verify(edits ...string) *hostedcluster.Verification {
	s := sandbox.Start(os.TempDir())
	defer s.Close()
	s.Konflux.PutYAML(strings.NewReplacer(edits...).Replace(objects))
	overrides, _ := cpo.Load([]byte(`platforms: {aws: {overrides: [{version: 4.20.1, cpoImage: hotfix}]}}`))
	cluster := s.Konflux.Client(sandbox.AdminToken, network.Policy{})
	return tasktest.Must(hostedcluster.Verify(context.Background(), cluster, overrides, kube.Ref{Namespace: "clusters", Name: "my.cluster"}))
}

func Example() {
	verification := verify("image: running", "image: hotfix")
	fmt.Printf("%s %s runs %s; cause of a difference: %q\n", verification.Platform, verification.Version, verification.Running, verification.Cause)
	// Output: aws 4.20.1 runs [hotfix]; cause of a difference: ""
}

func TestCauses(t *testing.T) {
	for cause, edits := range map[string][]string{
		"overrides are off":         {`value: "1"`, `value: "true"`},
		"wins over any override":    {"annotations: {}", `annotations: {hypershift.openshift.io/control-plane-operator-image: ""}`},
		`no entry for "4.20.2"`:     {"version: 4.20.1", "version: 4.20.2"},
		`no entry for "4.21.0"`:     {"release: {", "controlPlaneRelease: {image: example.com/release:4.21.0-multi}, release: {"},
		"a rollout is under way":    {"image: deployed", "image: hotfix"},
		"do not all run it yet":     {"image: deployed", "image: hotfix", "image: running", "image: hotfix", "Running", "Pending"},
		"built with another":        {},
		"unknown: overrides may be": {"namespace: hypershift", "namespace: elsewhere"},
	} {
		tasktest.Contains(t, verify(edits...).Cause, cause)
	}
}
