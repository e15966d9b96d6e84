package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// hostingFlags say how the hosting clusters of a hub are reached.
type hostingFlags struct{ hosting, proxy string }

func (h *hostingFlags) registerHosting(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&h.hosting, "hosting-kubeconfig", "",
		"a kubeconfig with a context named after each cluster, to verify it (default: the hub's kubeconfig)")
	flags.StringVar(&h.proxy, "cluster-proxy", "",
		"the URL of ACM's cluster proxy, to reach each cluster with the hub's credential and no context")
	cmd.MarkFlagsMutuallyExclusive("hosting-kubeconfig", "cluster-proxy")
}

// reach gives override a client for each cluster that can be reached.
func (h *hostingFlags) reach(
	ctx context.Context, override *rollout.Override, hubKubeconfig string, policy network.Policy, clusters []string,
) error {
	kubeconfig := kube.Kubeconfig{Path: cmp.Or(h.hosting, hubKubeconfig)}
	missing, err := override.Connect(ctx, kubeconfig, policy, h.proxy, clusters)
	if h.hosting != "" && len(missing) > 0 {
		return fmt.Errorf("%s has no context named %s: rename one with oc config rename-context",
			h.hosting, strings.Join(missing, ", "))
	}
	return err
}
