package rollout_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// addPool adds a healthy tenant whose NodePool has machines of that kind.
func (f *fleet) addPool(upgradeType, kind string) {
	f.hosting.PutYAML(fmt.Sprintf(`{apiVersion: hypershift.openshift.io/v1beta1, kind: HostedCluster,
 metadata: {namespace: clusters, name: a.b}, status: {conditions: [{type: Available, status: "True"}]}}
---
{apiVersion: hypershift.openshift.io/v1beta1, kind: NodePool, metadata: {namespace: clusters, name: workers},
 spec: {clusterName: a.b, management: {upgradeType: %s}}}
---
{apiVersion: cluster.x-k8s.io/v1beta1, kind: %s, metadata: {namespace: clusters-a-b, name: workers},
 spec: {replicas: 2, template: {spec: {version: 4.20.1, bootstrap: {dataSecretName: one},
 infrastructureRef: {name: one}}}}}`,
		upgradeType, kind))
}

func TestWhatStartsAReplacementOfNodes(t *testing.T) {
	const target = "metadata: {annotations: {hypershift.openshift.io/nodePoolTargetConfigVersion: two}}"
	for upgradeType, kind := range map[string]string{"Replace": "MachineDeployment", "InPlace": "MachineSet"} {
		for patch, replaces := range map[string]bool{
			"spec: {replicas: 3}": false,
			"metadata: {annotations: {hypershift.openshift.io/nodePoolCurrentConfig: two}}": false,
			"spec: {template: {spec: {nodeDrainTimeout: 1m}}}":                              false,
			"spec: {template: {spec: {version: 4.20.2}}}":                                   true,
			"spec: {template: {spec: {bootstrap: {dataSecretName: two}}}}":                  true,
			"spec: {template: {spec: {infrastructureRef: {name: two}}}}":                    true,
			target: true,
		} {
			t.Run(kind+" "+patch, func(t *testing.T) {
				f := newFleet(t)
				f.addPool(upgradeType, kind)
				f.whileWaiting = func() {
					f.catchUp()
					f.hosting.Patch(kind, patch)
				}

				err := f.apply(imageA)
				if !replaces {
					tasktest.NoError(t, err)
					return
				}
				expect.Reason(t, err, reason.Harm, "NodePool clusters/workers")
				tasktest.Equal(t, errors.Is(err, rollout.ErrBadImage), false)
				tasktest.Equal(t, errors.Is(f.undo(), rollout.ErrReplacesNodes), true)
			})
		}
	}
}
