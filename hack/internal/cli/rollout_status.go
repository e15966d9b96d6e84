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
			if err := o.connect(cmd, args); err != nil {
				return err
			}
			statuses, failure := o.override.Statuses(cmd.Context(), o.clusters...)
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

func acknowledgeCommand() *cobra.Command {
	o := new(overrideFlags)
	cmd := &cobra.Command{
		Use:   "acknowledge (--cluster NAME... | --waves FILE)",
		Short: "Remove the record of harm to a cluster's tenants, so that rollouts go on",
		Long: `Harm to tenants stops every later rollout, since the next nightly carries the same change.
Acknowledge it once that change is reverted or understood. The tenants are then taken as they are.`,
		RunE: o.run(func(cmd *cobra.Command, out printer, args []string) error {
			if err := o.connectHub(cmd, args); err != nil {
				return err
			}
			removed, failure := o.override.Acknowledge(cmd.Context(), o.clusters...)
			verb := "acknowledged"
			if o.override.DryRun {
				verb = "would acknowledge"
			}
			return cmp.Or(failure, o.print(out, map[string][]rollout.Harm{"acknowledged": removed}, func() {
				for _, harm := range removed {
					out.line("%s: %s the harm that %s did: %s", harm.Cluster, verb, harm.Image, harm.What)
				}
				if len(removed) == 0 && failure == nil {
					out.line("No harm is recorded on those clusters.")
				}
			}))
		}),
	}
	o.registerHub(cmd)
	o.registerClusters(cmd)
	cmd.MarkFlagsOneRequired("cluster", "waves")
	return cmd
}
