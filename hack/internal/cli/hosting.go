package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/kube"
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

// contexts returns the kubeconfig that has a context for each cluster.
func (h *hostingFlags) contexts(hubKubeconfig string) *kube.Kubeconfig {
	return &kube.Kubeconfig{Path: cmp.Or(h.hosting, hubKubeconfig)}
}

// checkReached refuses a kubeconfig that was named for the clusters, and lacks one of them.
func (h *hostingFlags) checkReached(f fleet.Fleet) error {
	if h.hosting == "" || len(f.Unreached) == 0 {
		return nil
	}
	return fmt.Errorf("%s has no context named %s: rename one with oc config rename-context",
		h.hosting, strings.Join(f.Unreached, ", "))
}
