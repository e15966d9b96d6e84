package rolloutcmd

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/pkg/rollout"
)

func statusCommand() *cobra.Command {
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "status [--cluster NAME... | --waves FILE]",
		Short: "Show what each cluster is asked to run, what it runs, and what undo would give",
		Long: `Show what each cluster is asked to run, what it runs, and what undo would give.

Without --cluster or --waves it shows every hosting cluster of the hub. -o json gives the whole digests.`,
		RunE: o.flags.Run(func(cmd *cobra.Command, env command.Env, args []string) error {
			f, err := o.connect(cmd, env, args)
			if err != nil {
				return err
			}
			statuses, failure := f.Override.Statuses(cmd.Context(), f.Layout.Clusters()...)
			if failure != nil && len(statuses) == 0 {
				return failure
			}
			describe := func() { describeStatuses(env.Out, statuses) }
			return cmp.Or(failure, env.Print(map[string][]rollout.Status{"clusters": statuses}, describe))
		}),
	}
	o.registerHub(cmd)
	_ = cmd.Flags().MarkHidden("dry-run") // It writes nothing.
	o.registerClusters(cmd)
	o.hosting.Register(cmd)
	return cmd
}

func describeStatuses(out display.Printer, statuses []rollout.Status) {
	out.Table(func(out display.Printer) {
		out.Line("CLUSTER\tREQUESTED\tRUNNING\tNIGHTLY\tSINCE\tUNDO GIVES")
		for _, s := range statuses {
			running, since := cmp.Or(display.ShortImage(s.Running), "unknown"), "-"
			if s.Running != "" && !s.RolledOut {
				running += " (not rolled out)"
			}
			if !s.Since.IsZero() {
				since = s.Since.Format(time.RFC3339)
			}
			out.Line("%s\t%s\t%s\t%s\t%s\t%s", s.Cluster, cmp.Or(display.ShortImage(s.Requested), "no override"), running,
				cmp.Or(s.Nightly, "-"), since, cmp.Or(display.ShortImage(s.Undo), "-"))
		}
	})
	unseen := map[string][]string{}
	for _, s := range statuses {
		if s.Unseen != "" {
			unseen[s.Unseen] = append(unseen[s.Unseen], s.Cluster)
		}
		if s.Harm != nil {
			out.Warn(s.Cluster + ": " + s.Harm.Error())
		} else if s.ReplacedNodes {
			out.Warn(s.Cluster + ": the override has replaced tenants' nodes, and going back may replace them again")
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(unseen)) {
		out.Warn(strings.Join(unseen[reason], ", ") + ": " + reason)
	}
}
