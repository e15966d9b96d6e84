package streamcmd

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/hostedcluster"
)

func cpoCommand() *cobra.Command {
	return command.Group("cpo", "Find out which control plane operator override applies",
		cpoResolveCommand(), cpoVerifyCommand())
}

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
	var output command.OutputFlag
	cmd := &cobra.Command{
		Use: "resolve --file FILE PLATFORM VERSION", Args: cobra.ExactArgs(2),
		Short: "Print the image that an operator with overrides on would choose, or why there is none",
		RunE: func(cmd *cobra.Command, args []string) error {
			overrides, err := file.load(cmd)
			if err != nil {
				return err
			}
			platform, version := args[0], args[1]
			image := overrides.Resolve("1", platform, version)
			if image == "" {
				return fmt.Errorf("no override applies: %s", overrides.WhyNone(platform, version))
			}
			result := output.Output(cmd)
			return result.Print(map[string]string{"image": image}, func() { result.Out.Line("%s", image) })
		},
	}
	file.register(cmd)
	output.Register(cmd)
	return cmd
}

func cpoVerifyCommand() *cobra.Command {
	var file overridesFile
	var from command.Flags
	cmd := &cobra.Command{
		Use: "verify --file FILE NAMESPACE/HOSTEDCLUSTER", Args: cobra.ExactArgs(1),
		Short: "Compare a cluster's running control plane operator with what the file selects",
		RunE: from.Run(func(cmd *cobra.Command, env command.Env, args []string) error {
			overrides, err := file.load(cmd)
			if err != nil {
				return err
			}
			cluster, err := env.Cluster()
			if err != nil {
				return err
			}
			ref, err := env.Ref(cluster, args[0])
			if err != nil {
				return err
			}
			v, err := hostedcluster.Verify(cmd.Context(), cluster, overrides, ref)
			if err != nil {
				return err
			}
			err = env.Print(v, func() {
				env.Out.Line("%s %s", v.Platform, v.Version)
				env.Out.Line("  the file selects  %s", cmp.Or(v.Selected, "no override"))
				env.Out.Line("  the cluster runs  %s", cmp.Or(strings.Join(v.Running, ", "), "no control plane operator pod"))
				env.Out.Warn(v.Notes...)
			})
			if v.Cause != "" {
				return errors.New(v.Cause)
			}
			return err
		}),
	}
	file.register(cmd)
	from.Register(cmd, command.Management)
	return cmd
}
