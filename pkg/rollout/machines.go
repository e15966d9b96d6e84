package rollout

import (
	"context"
	"fmt"
	"hash/crc32"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

var (
	machineDeployments = kube.Resource[machineGroup](resources.MachineDeployments)
	machineSets        = kube.Resource[machineGroup](resources.MachineSets)
)

// A machineGroup is a NodePool's MachineDeployment, or the MachineSet of one that upgrades in place. A change to what
// is declared here starts a replacement of its nodes, and nothing else does. The autoscaler raises its generation.
type machineGroup struct {
	Metadata struct {
		Namespace   string `json:"namespace"`
		Name        string `json:"name"`
		Annotations struct {
			Target string `json:"hypershift.openshift.io/nodePoolTargetConfigVersion"`
		} `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Template struct {
			Spec struct {
				Version   string `json:"version"`
				Bootstrap struct {
					Secret string `json:"dataSecretName"`
				} `json:"bootstrap"`
				Infrastructure struct {
					Name string `json:"name"`
				} `json:"infrastructureRef"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

// machinesOf returns the name of a NodePool's machineGroup, which is in the namespace of its control plane.
func machinesOf(pool, hosted kube.Ref) kube.Ref {
	return kube.Ref{Namespace: hosted.Namespace + "-" + strings.ReplaceAll(hosted.Name, ".", "-"), Name: pool.Name}
}

// templates are the hashes of machineGroups' templates.
type templates map[kube.Ref]uint32

// listTemplates asks for the MachineSets only if some NodePool upgrades in place.
func (c *Cluster) listTemplates(ctx context.Context, inPlace bool) (templates, error) {
	all := templates{}
	add := func(m *machineGroup) bool {
		spec := m.Spec.Template.Spec
		all[kube.Ref{Namespace: m.Metadata.Namespace, Name: m.Metadata.Name}] =
			hashOf(spec.Version, spec.Bootstrap.Secret, spec.Infrastructure.Name, m.Metadata.Annotations.Target)
		return false
	}
	kinds := []kube.Resource[machineGroup]{machineDeployments}
	if inPlace {
		// A MachineDeployment's own sets have a suffix, so none is taken for a pool's.
		kinds = append(kinds, machineSets)
	}
	for _, kind := range kinds {
		_, err := kind.Select(ctx, c.hosting, "", "", add)
		if apierrors.IsNotFound(err) {
			kind.Version = "v1beta2"
			_, err = kind.Select(ctx, c.hosting, "", "", add)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("listing the %s: %w", kind.Resource, err)
		}
	}
	return all, nil
}

func hashOf(parts ...string) uint32 { return crc32.ChecksumIEEE([]byte(strings.Join(parts, "\x00"))) }
