package setupcmd

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/hack/internal/cli/rehearsecmd"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/readiness"
	"github.com/nightshift/nightshift/pkg/task/exit"
	"github.com/nightshift/nightshift/pkg/version"
)

func checkCommand() *cobra.Command {
	var flags common
	var own logins
	check := readiness.Check{Version: version.String()}
	cmd := &cobra.Command{
		Use: "check", Args: cobra.NoArgs,
		Short: "Prove the set-up, with a dry run of the newest Release on the cluster",
		Long: `Prove what nightshift.yaml describes: the objects, the catalog, each credential, the streams, and a dry
PipelineRun of the newest Release. It publishes nothing and makes no Release.

Before the switch it dry-runs the plain Pipeline on the live admission, and rehearses the rendered one on this machine.
It exits with 1 if a part is broken, and otherwise with 3 if one is unknown, as when there is no Release yet.`,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			env := flags.env(cmd)
			config, err := readConfig(cmd)
			if err != nil {
				return err
			}
			// Without a login on the other clusters, only their objects are not seen.
			if check.Konflux, check.CI, check.Hub, err = own.connect(env, config.Contexts); check.Konflux == nil {
				return err
			} else if err != nil {
				env.Stderr.Warn(err.Error())
			}
			if check.Renderer, err = newRenderer(cmd.Context(), env, config); err != nil {
				return err
			}
			check.Dir, check.Hosting, check.Network = filepath.Dir(configPath(cmd)), own.hostingContexts(), env.Policy()
			check.Rehearse = func(ctx context.Context, release kube.Ref, objects []*unstructured.Unstructured) error {
				return rehearsecmd.WithObjects(ctx, env, check.Konflux, release, objects)
			}
			check.Report = func(part readiness.Part) { showPart(env.Progress(), part) }
			parts, err := check.Run(cmd.Context())
			if err != nil {
				return err
			}
			return conclude(env.Output, parts)
		},
	}
	flags.register(cmd)
	own.register(cmd)
	cmd.Flags().DurationVar(&check.Timeout, "timeout", 10*time.Minute, "how long the dry run may take")
	return cmd
}

func showPart(out display.Printer, part readiness.Part) {
	tone := map[readiness.State]display.Tone{
		readiness.OK: display.Good, readiness.Broken: display.Bad,
		readiness.Warning: display.Doubt, readiness.Unknown: display.Doubt,
	}[part.State]
	line := part.Message
	if part.Remedy != "" {
		line += "; " + part.Remedy
	}
	out.Line("%s  %s: %s", cmp.Or(tone, display.Neutral).Of(fmt.Sprintf("%-7s", part.State)), part.Name, line)
}

func conclude(output command.Output, parts []readiness.Part) error {
	first := func(state readiness.State) error {
		if i := slices.IndexFunc(parts, func(part readiness.Part) bool { return part.State == state }); i >= 0 {
			return fmt.Errorf("%s: %s; %s", parts[i].Name, parts[i].Message, parts[i].Remedy)
		}
		return nil
	}
	failure := first(readiness.Broken)
	if unknown := first(readiness.Unknown); failure == nil && unknown != nil {
		failure = exit.With(fmt.Errorf("nothing is broken, but not all is proven: %w", unknown), exit.Unavailable)
	}
	return cmp.Or(failure, output.Print(struct {
		Parts []readiness.Part `json:"parts"`
	}{parts}, func() {
		switch {
		case failure != nil:
		case first(readiness.Waiting) != nil:
			output.Out.Line("\nIt is ready for the switch.")
		default:
			output.Out.Line("\nThe set-up is proven.")
		}
	}))
}
