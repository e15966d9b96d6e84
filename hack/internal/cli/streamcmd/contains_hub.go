package streamcmd

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/pkg/delivery"
	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// hubFlags name the ACM hub, for a command whose own cluster is another.
type hubFlags struct {
	hosting    command.HostingFlags
	kubeconfig kube.Kubeconfig
	clusters   []string
}

func (h *hubFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&h.kubeconfig.Path, "hub-kubeconfig", "", "the kubeconfig of the ACM hub")
	flags.StringVar(&h.kubeconfig.Context, "hub-context", "", "the kubeconfig's context for the ACM hub")
	flags.StringSliceVar(&h.clusters, "cluster", nil, "the managed clusters (default: every hosting cluster of the hub)")
	h.hosting.Register(cmd)
}

// statuses returns none if no flag names the hub.
func (h *hubFlags) statuses(cmd *cobra.Command, env command.Env) ([]rollout.Status, error) {
	if h.kubeconfig.Path == "" && h.kubeconfig.Context == "" {
		for _, flag := range []string{"cluster", "cluster-proxy", "hosting-kubeconfig"} {
			if cmd.Flag(flag).Changed {
				return nil, command.Usagef("--%s needs the hub: give --hub-context or --hub-kubeconfig", flag)
			}
		}
		return nil, nil
	}
	h.kubeconfig.Path = cmp.Or(h.kubeconfig.Path, env.Kubeconfig.Path)
	hub, err := h.kubeconfig.Connect(env.Policy())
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
		Settings: fleet.Settings{Clusters: h.clusters, ClusterProxy: h.hosting.Proxy},
		Hub:      hub, Contexts: h.hosting.Contexts(h.kubeconfig.Path), Network: env.Policy(),
	}.Connect(cmd.Context())
	if err = cmp.Or(err, h.hosting.CheckReached(f)); err != nil {
		return nil, err
	}
	return f.Override.Statuses(cmd.Context(), h.clusters...)
}

var clusterAnswers = map[lineage.State]display.Coloured{
	lineage.Held: display.Good.Of("yes"), lineage.Absent: display.Neutral.Of("no"), lineage.Reverted: display.Bad.Of("no"),
	lineage.Unknown: display.Doubt.Of("unknown"),
}

func describeClusters(out display.Printer, report *delivery.Report) {
	if len(report.Clusters) == 0 {
		return
	}
	count := map[lineage.State]int{}
	out.Table(func(out display.Printer) {
		out.Line("CLUSTER\t%s\tRUNNING\tREASON", display.Neutral.Of("RUNS IT"))
		for _, c := range report.Clusters {
			count[c.State]++
			running := cmp.Or(c.Nightly, display.ShortImage(c.Running), "-")
			out.Line("%s\t%s\t%s\t%s", c.Name, clusterAnswers[c.State], running, c.Detail)
		}
	})
	unknown := ""
	if count[lineage.Unknown] > 0 {
		unknown = fmt.Sprintf(", and %d more may", count[lineage.Unknown])
	}
	out.Line("\nClusters that run %s: %d of %d%s.", report.Name, count[lineage.Held], len(report.Clusters), unknown)
}
