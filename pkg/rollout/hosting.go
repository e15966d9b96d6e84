package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

// localCluster is the usual name under which a hub manages itself. Under any name, it has this as a label.
const localCluster = "local-cluster"

var managedClusters = kube.Resource[metav1.PartialObjectMetadata](resources.ManagedClusters)

// isHub is false if the account may not ask.
func isHub(ctx context.Context, hub *kube.Client, cluster string) (bool, error) {
	if cluster == localCluster {
		return true, nil
	}
	found, err := managedClusters.Get(ctx, hub, kube.Ref{Name: cluster})
	if errors.Is(err, network.ErrUnavailable) || apierrors.IsUnauthorized(err) {
		return false, fmt.Errorf("the hub could not be asked: %w", err)
	}
	return err == nil && found.Labels[localCluster] == "true", nil
}

// findHosting takes the hub for a cluster that has no client and is the hub.
func (c *Cluster) findHosting(ctx context.Context) error {
	if c.hosting != nil {
		return nil
	}
	itself, err := isHub(ctx, c.config.Hub, c.name)
	if itself {
		c.hosting = c.config.Hub
	}
	return err
}

// Connect fills in Hosting. It reaches each cluster through ACM's cluster proxy, with the hub's credential, or if proxy
// is "" through the kubeconfig's context of that name. missing lists the clusters that are reached neither way.
func (o *Override) Connect(
	ctx context.Context, kubeconfig kube.Kubeconfig, policy network.Policy, proxy string, clusters []string,
) (missing []string, err error) {
	if err := (jobspec.Required{"Hub": o.Hub != nil}).Check("rollout.Override"); err != nil {
		return nil, err
	}
	if proxy != "" {
		return nil, o.connectThrough(proxy, clusters)
	}
	o.Hosting, missing, err = connectHosting(kubeconfig, policy, clusters)
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	// One request, however many are missing. Without the right to list, each cluster is asked for when its turn comes.
	hubs, err := managedClusters.List(ctx, o.Hub, "", localCluster+"=true")
	if errors.Is(err, network.ErrUnavailable) {
		return nil, fmt.Errorf("the hub could not be asked: %w", err)
	}
	return slices.DeleteFunc(missing, func(cluster string) bool {
		return slices.ContainsFunc(hubs, func(hub metav1.PartialObjectMetadata) bool { return hub.Name == cluster })
	}), nil
}

func (o *Override) connectThrough(address string, clusters []string) error {
	proxy, err := o.Hub.Proxy(address)
	if err != nil {
		return err
	}
	o.Hosting = map[string]*kube.Client{}
	for _, cluster := range clusters {
		if cluster != localCluster {
			o.Hosting[cluster] = proxy.Cluster(cluster)
		}
	}
	return nil
}

// connectHosting connects to each cluster through the kubeconfig's context of that name. missing lists the clusters
// that have no context. local-cluster is never among them, as it needs none.
func connectHosting(
	kubeconfig kube.Kubeconfig, policy network.Policy, clusters []string,
) (hosting map[string]*kube.Client, missing []string, err error) {
	hosting, err = kubeconfig.ConnectEach(policy, clusters)
	if err != nil {
		return nil, nil, fmt.Errorf("connecting to the hosting clusters: %w", err)
	}
	for _, cluster := range clusters {
		if hosting[cluster] == nil && cluster != localCluster {
			missing = append(missing, cluster)
		}
	}
	return hosting, missing, nil
}
