package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/rollout"
)

func rolloutStatusCommand() *cobra.Command {
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "status [--cluster NAME... | --waves FILE]",
		Short: "Show what each cluster is asked to run, what it runs, and what undo would give",
		Long: `Show what each cluster is asked to run, what it runs, and what undo would give.

Without --cluster or --waves it shows every hosting cluster of the hub. -o json gives the whole digests.`,
		RunE: o.run(func(cmd *cobra.Command, out printer, args []string) error {
			f, err := o.connect(cmd, args)
			if err != nil {
				return err
			}
			statuses, failure := f.Override.Statuses(cmd.Context(), f.Layout.Clusters()...)
			if failure != nil && len(statuses) == 0 {
				return failure
			}
			describe := func() { describeStatuses(out, statuses) }
			return cmp.Or(failure, o.print(out, map[string][]rollout.Status{"clusters": statuses}, describe))
		}),
	}
	o.registerHub(cmd)
	_ = cmd.Flags().MarkHidden("dry-run") // It writes nothing.
	o.registerClusters(cmd)
	o.registerHosting(cmd)
	return cmd
}

func describeStatuses(out printer, statuses []rollout.Status) {
	out.table(func(out printer) {
		out.line("CLUSTER\tREQUESTED\tRUNNING\tNIGHTLY\tSINCE\tUNDO GIVES")
		for _, s := range statuses {
			running, since := cmp.Or(shortImage(s.Running), "unknown"), "-"
			if s.Running != "" && !s.RolledOut {
				running += " (not rolled out)"
			}
			if !s.Since.IsZero() {
				since = s.Since.Format(time.RFC3339)
			}
			out.line("%s\t%s\t%s\t%s\t%s\t%s", s.Cluster, cmp.Or(shortImage(s.Requested), "no override"), running,
				cmp.Or(s.Nightly, "-"), since, cmp.Or(shortImage(s.Undo), "-"))
		}
	})
	unseen := map[string][]string{}
	for _, s := range statuses {
		if s.Unseen != "" {
			unseen[s.Unseen] = append(unseen[s.Unseen], s.Cluster)
		}
		if s.Harm != nil {
			out.warn(s.Cluster + ": " + s.Harm.Error())
		} else if s.ReplacedNodes {
			out.warn(s.Cluster + ": the override has replaced tenants' nodes, and going back may replace them again")
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(unseen)) {
		out.warn(strings.Join(unseen[reason], ", ") + ": " + reason)
	}
}

// shortImage returns the start of an image's digest. -o json has it whole.
func shortImage(image string) string {
	if _, digest, pinned := strings.Cut(image, "@"); pinned {
		return fmt.Sprintf("%.19s", digest)
	}
	return image
}
