package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/hostedcluster"
)

func cpoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cpo", Short: "Find out which control plane operator override applies", Args: cobra.NoArgs, RunE: needSubcommand}
	cmd.AddCommand(cpoResolveCommand(), cpoVerifyCommand())
	return cmd
}

func needSubcommand(*cobra.Command, []string) error { return usagef("a subcommand is needed") }

// overridesFile is the flag --file.
type overridesFile struct{ path string }

func (f *overridesFile) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "file", "", "the overrides file, or - for stdin")
	_ = cmd.MarkFlagRequired("file")
}

func (f *overridesFile) load(cmd *cobra.Command) (*cpo.Overrides, error) {
	text, err := saved.Text(f.path, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	overrides, err := cpo.Load(text)
	if err != nil {
		return nil, fmt.Errorf("the operator could not read %s: %w", f.path, err)
	}
	return overrides, nil
}

func cpoResolveCommand() *cobra.Command {
	var file overridesFile
	var output format
	cmd := &cobra.Command{
		Use: "resolve --file FILE PLATFORM VERSION", Args: cobra.ExactArgs(2),
		Short: "Print the image that an operator with overrides on would choose, or why there is none",
		RunE: func(cmd *cobra.Command, args []string) error {
			overrides, err := file.load(cmd)
			if err != nil {
				return err
			}
			out, image := newPrinter(cmd.OutOrStdout()), overrides.Resolve("1", args[0], args[1])
			if image == "" {
				return fmt.Errorf("no override applies: %s", overrides.WhyNone(args[0], args[1]))
			}
			return output.print(out, map[string]string{"image": image}, func() { out.line("%s", image) })
		},
	}
	file.register(cmd)
	output.register(cmd)
	return cmd
}

func cpoVerifyCommand() *cobra.Command {
	var file overridesFile
	var output format
	var w world
	cmd := &cobra.Command{
		Use: "verify --file FILE NAMESPACE/HOSTEDCLUSTER", Args: cobra.ExactArgs(1),
		Short: "Compare a cluster's running control plane operator with what the file selects",
		RunE: w.run(func(cmd *cobra.Command, out printer, args []string) error {
			overrides, err := file.load(cmd)
			if err != nil {
				return err
			}
			cluster, err := w.cluster()
			if err != nil {
				return err
			}
			ref, err := w.ref(args[0])
			if err != nil {
				return err
			}
			v, err := hostedcluster.Verify(cmd.Context(), cluster, overrides, ref)
			if err != nil {
				return err
			}
			err = output.print(out, v, func() {
				out.line("%s %s\n  the file selects  %s\n  the cluster runs  %s", v.Platform, v.Version,
					cmp.Or(v.Selected, "no override"), cmp.Or(strings.Join(v.Running, ", "), "no control plane operator pod"))
				out.warn(v.Notes...)
			})
			if v.Cause != "" {
				return errors.New(v.Cause)
			}
			return err
		}),
	}
	file.register(cmd)
	output.register(cmd)
	w.register(cmd, "the management cluster")
	return cmd
}
