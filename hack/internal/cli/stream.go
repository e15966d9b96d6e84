package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

// streamFlags say where the stream of nightlies is.
type streamFlags struct {
	ci                                       kube.Kubeconfig
	imagestream, controller, name, component string
	// named is the stream that a nightly's name has chosen.
	named kube.Ref
	// nameIsGiven reports whether --controller-stream was.
	nameIsGiven func() bool
	// onlyCluster is set by a command that needs no other cluster, so that --kubeconfig and -n may name the CI cluster.
	onlyCluster bool
}

var defaultStream = kube.Ref{Namespace: "hypershift", Name: "hypershift-operator-main-nightly"}

const defaultControllerStream = "hypershift"

func (f *streamFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.ci.Path, "ci-kubeconfig", "", "the kubeconfig of the CI cluster")
	flags.StringVar(&f.ci.Context, "ci-context", "", "the kubeconfig's context for the CI cluster")
	flags.StringVar(&f.imagestream, "stream", "",
		"the imagestream, as NAMESPACE/NAME, in place of $"+streamVariable+" (default "+defaultStream.String()+")")
	flags.StringVar(&f.controller, "controller", "", "the release controller's URL, which gives verdicts with no login")
	flags.StringVar(&f.name, "controller-stream", defaultControllerStream,
		"the stream's name there; needed only without the CI cluster")
	f.nameIsGiven = func() bool { return flags.Changed("controller-stream") }
}

// offerComponent is for a command that chooses a nightly.
func (f *streamFlags) offerComponent(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.component, "component", "", "whose nightlies are meant, if the stream holds several")
}

func (f *streamFlags) namesCI() bool { return f.ci.Path != "" || f.ci.Context != "" }

// ciKubeconfig is the zero value unless a flag names the CI cluster.
func (f *streamFlags) ciKubeconfig(c *clusterFlags) kube.Kubeconfig {
	if !f.namesCI() {
		return kube.Kubeconfig{}
	}
	return kube.Kubeconfig{Path: cmp.Or(f.ci.Path, c.kubeconfig.Path), Context: f.ci.Context}
}

// source has no CI cluster unless a flag names one or the sandbox holds a stream, and no imagestream unless a flag,
// the environment or the saved objects name one.
func (f *streamFlags) source(c *clusterFlags) (source stream.Source, err error) {
	source = stream.Source{Controller: f.controller, Name: f.name, Component: f.component, Network: c.policy()}
	if source.Flags = f.ciKubeconfig(c).Flags(); c.sample {
		source.Flags = " --sample"
	}
	switch {
	case f.namesCI():
		if source.CI, err = f.ciKubeconfig(c).Connect(c.policy()); err != nil {
			return source, fmt.Errorf("the CI cluster: %w", err)
		}
	case !c.live() && len(c.sandbox.Streams.Refs()) > 0:
		c.sandbox.CI.Partial = true
		source.CI = c.sandbox.CI.Client(sandbox.AdminToken, c.policy())
		if saved := c.sandbox.Streams.Refs(); len(saved) == 1 {
			source.Imagestream = saved[0]
		}
	}
	if f.imagestream != "" {
		if source.Imagestream, err = imagestream.ParseRef(f.imagestream); err != nil {
			return source, exit.With(err, exit.Usage)
		}
		return source, nil
	}
	exported, err := f.exportedStream(c)
	source.Imagestream = cmp.Or(exported, source.Imagestream)
	return source, err
}

// completeSource is source with the defaults filled in, or an error that says which flag is missing.
func (f *streamFlags) completeSource(c *clusterFlags) (stream.Source, error) {
	fallback := defaultStream
	mayUseKubeconfig := f.onlyCluster && c.live()
	if mayUseKubeconfig {
		if exported, err := f.exportedStream(c); err == nil {
			fallback = cmp.Or(exported, fallback)
		}
		fallback.Namespace = cmp.Or(c.namespace, fallback.Namespace)
		if f.imagestream != "" && !strings.Contains(f.imagestream, "/") {
			f.imagestream = fallback.Namespace + "/" + f.imagestream
		}
	}
	source, err := f.source(c)
	if err != nil {
		return source, err
	}
	source.Imagestream = cmp.Or(f.named, source.Imagestream, fallback)
	kubeconfigNamed := c.kubeconfig.Path != "" || c.kubeconfig.Context != ""
	switch {
	case source.CI != nil:
	case mayUseKubeconfig && (kubeconfigNamed || f.controller == ""):
		source.Flags = c.kubeconfig.Flags()
		if source.CI, err = c.kubeconfig.Connect(c.policy()); err != nil && f.controller != "" {
			return source, fmt.Errorf("%w; or leave out --kubeconfig and --context, to ask only the release controller", err)
		} else if err != nil {
			return source, fmt.Errorf("%w; or ask the release controller with --controller URL", err)
		}
	case f.controller == "":
		return source, usagef("the stream is needed: give --ci-context, --ci-kubeconfig or --controller, " +
			"or its saved ImageStream and ReleasePayloads")
	case f.imagestream != "":
		return source, usagef("--stream names an imagestream, which needs the CI cluster: " +
			"with --controller alone, use --controller-stream")
	default:
		return source, f.checkControllerStream()
	}
	return source, nil
}

// readStream returns the nightlies, and the source that they came from.
func (f *streamFlags) readStream(ctx context.Context, c *clusterFlags) (*stream.Stream, stream.Source, error) {
	source, err := f.completeSource(c)
	if err != nil {
		return nil, source, err
	}
	nightlies, err := source.Read(ctx)
	if err != nil {
		return nil, source, err
	}
	return nightlies, source, nightlies.CheckExists()
}

// sourceToChange is completeSource for a command that writes, which the release controller alone cannot serve.
func (f *streamFlags) sourceToChange(c *clusterFlags) (stream.Source, error) {
	source, err := f.completeSource(c)
	if err == nil && source.CI == nil {
		err = usagef("this command needs the CI cluster, as --controller can only read: give --ci-context or --ci-kubeconfig")
	}
	return source, err
}
