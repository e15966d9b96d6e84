package command

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/stream"
)

// StreamFlags say where the stream of nightlies is. Source resolves them into a stream.Source.
type StreamFlags struct {
	ci                                       kube.Kubeconfig
	imagestream, controller, name, component string
	cmd                                      *cobra.Command
}

var defaultStream = kube.Ref{Namespace: "hypershift", Name: "hypershift-operator-main-nightly"}

const defaultControllerStream = "hypershift"

// Register adds the flags to a command.
func (f *StreamFlags) Register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.ci.Path, "ci-kubeconfig", "", "the kubeconfig of the CI cluster")
	flags.StringVar(&f.ci.Context, "ci-context", "", "the kubeconfig's context for the CI cluster")
	flags.StringVar(&f.imagestream, "stream", "",
		"the imagestream, as NAMESPACE/NAME, in place of $"+StreamVariable+" (default "+defaultStream.String()+")")
	flags.StringVar(&f.controller, "controller", "", "the release controller's URL, which gives verdicts with no login")
	flags.StringVar(&f.name, "controller-stream", defaultControllerStream,
		"the stream's name there; needed only without the CI cluster")
	f.cmd = cmd
}

// OfferComponent adds --component, for a command that chooses a nightly.
func (f *StreamFlags) OfferComponent(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.component, "component", "", "the component, if the stream holds the nightlies of several")
}

// IsGiven reports whether a flag or the sandbox says anything of a stream.
func (f *StreamFlags) IsGiven(env Env) bool {
	return f.namesCI() || f.controller != "" || f.imagestream != "" || len(env.sandboxStreams()) > 0
}

// CIKubeconfig is the zero value unless a flag names the CI cluster.
func (f *StreamFlags) CIKubeconfig(env Env) kube.Kubeconfig {
	if !f.namesCI() {
		return kube.Kubeconfig{}
	}
	return kube.Kubeconfig{Path: cmp.Or(f.ci.Path, env.Kubeconfig.Path), Context: f.ci.Context}
}

func (f *StreamFlags) namesCI() bool { return f.ci.Path != "" || f.ci.Context != "" }

// Read returns the nightlies, and the source that they came from. names are as for Source.
func (f *StreamFlags) Read(ctx context.Context, env Env, names ...string) (*stream.Stream, stream.Source, error) {
	source, err := f.Source(env, names...)
	if err != nil {
		return nil, source, err
	}
	nightlies, err := source.Read(ctx)
	if err != nil {
		return nil, source, err
	}
	return nightlies, source, nightlies.CheckExists()
}
