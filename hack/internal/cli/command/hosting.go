package command

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/kube"
)

// HostingFlags say how the hosting clusters of a hub are reached.
type HostingFlags struct {
	// Proxy is the value of --cluster-proxy.
	Proxy string

	kubeconfig string
}

// Register adds the flags to a command.
func (h *HostingFlags) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&h.kubeconfig, "hosting-kubeconfig", "",
		"a kubeconfig with a context named after each cluster, to verify it (default: the hub's kubeconfig)")
	flags.StringVar(&h.Proxy, "cluster-proxy", "",
		"the URL of ACM's cluster proxy, to reach each cluster with the hub's credential and no context")
	cmd.MarkFlagsMutuallyExclusive("hosting-kubeconfig", "cluster-proxy")
}

// Contexts returns the kubeconfig that has a context for each cluster.
func (h *HostingFlags) Contexts(hubKubeconfig string) *kube.Kubeconfig {
	return &kube.Kubeconfig{Path: cmp.Or(h.kubeconfig, hubKubeconfig)}
}

// CheckReached refuses a kubeconfig that was named for the clusters, and lacks one of them.
func (h *HostingFlags) CheckReached(f fleet.Fleet) error {
	if h.kubeconfig == "" || len(f.Unreached) == 0 {
		return nil
	}
	return fmt.Errorf("%s has no context named %s: rename one with oc config rename-context",
		h.kubeconfig, strings.Join(f.Unreached, ", "))
}
