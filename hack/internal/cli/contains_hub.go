package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/delivery"
	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// hubFlags name the ACM hub, for a command whose own cluster is another.
type hubFlags struct {
	hostingFlags
	kubeconfig kube.Kubeconfig
	clusters   []string
}

func (h *hubFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&h.kubeconfig.Path, "hub-kubeconfig", "", "the kubeconfig of the ACM hub")
	flags.StringVar(&h.kubeconfig.Context, "hub-context", "", "the kubeconfig's context for the ACM hub")
	flags.StringSliceVar(&h.clusters, "cluster", nil, "the managed clusters (default: every hosting cluster of the hub)")
	h.registerHosting(cmd)
}

// statuses returns none if no flag names the hub.
func (h *hubFlags) statuses(cmd *cobra.Command, c *clusterFlags) ([]rollout.Status, error) {
	if h.kubeconfig.Path == "" && h.kubeconfig.Context == "" {
		for _, flag := range []string{"cluster", "cluster-proxy", "hosting-kubeconfig"} {
			if cmd.Flag(flag).Changed {
				return nil, usagef("--%s needs the hub: give --hub-context or --hub-kubeconfig", flag)
			}
		}
		return nil, nil
	}
	h.kubeconfig.Path = cmp.Or(h.kubeconfig.Path, c.kubeconfig.Path)
	hub, err := h.kubeconfig.Connect(c.policy())
	if err != nil {
		return nil, fmt.Errorf("the hub: %w", err)
	}
	if len(h.clusters) == 0 {
		if h.clusters, err = fleet.HostingClusters(cmd.Context(), hub); err != nil {
			return nil, fmt.Errorf("%w; or name the clusters with --cluster", err)
		}
	}
	if len(h.clusters) == 0 {
		return nil, fmt.Errorf("%s has no cluster with hypershift-addon: check that it is the hub", hub.Server())
	}
	f, err := fleet.Job{
		Settings: fleet.Settings{Clusters: h.clusters, ClusterProxy: h.proxy},
		Hub:      hub, Contexts: h.contexts(h.kubeconfig.Path), Network: c.policy(),
	}.Connect(cmd.Context())
	if err = cmp.Or(err, h.checkReached(f)); err != nil {
		return nil, err
	}
	return f.Override.Statuses(cmd.Context(), h.clusters...)
}

var clusterAnswers = map[lineage.State]coloured{
	lineage.Held: {good, "yes"}, lineage.Absent: {neutral, "no"}, lineage.Reverted: {bad, "no"},
	lineage.Unknown: {doubt, "unknown"},
}

func describeClusters(out printer, report *delivery.Report) {
	if len(report.Clusters) == 0 {
		return
	}
	count := map[lineage.State]int{}
	out.table(func(out printer) {
		out.line("CLUSTER\t%s\tRUNNING\tREASON", coloured{neutral, "RUNS IT"})
		for _, c := range report.Clusters {
			count[c.State]++
			out.line("%s\t%s\t%s\t%s", c.Name, clusterAnswers[c.State], cmp.Or(c.Nightly, shortImage(c.Running), "-"), c.Detail)
		}
	})
	unknown := ""
	if count[lineage.Unknown] > 0 {
		unknown = fmt.Sprintf(", and %d more may", count[lineage.Unknown])
	}
	out.line("\nClusters that run %s: %d of %d%s.", report.Name, count[lineage.Held], len(report.Clusters), unknown)
}
