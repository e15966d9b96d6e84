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
)

// streamFlags say where the stream of nightlies is.
type streamFlags struct {
	ci                            kube.Kubeconfig
	imagestream, controller, name string
}

const defaultStream = "hypershift/hypershift-operator-main-nightly"

func (f *streamFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.ci.Path, "ci-kubeconfig", "", "the kubeconfig of the CI cluster")
	flags.StringVar(&f.ci.Context, "ci-context", "", "the kubeconfig's context for the CI cluster")
	flags.StringVar(&f.imagestream, "stream", "", "the imagestream, as NAMESPACE/NAME (default "+defaultStream+")")
	flags.StringVar(&f.controller, "controller", "", "the release controller's URL, which gives verdicts with no login")
	flags.StringVar(&f.name, "controller-stream", "hypershift", "the stream's name there; needed only without the CI cluster")
}

// source has no CI cluster unless a flag names one or the sandbox holds a stream, and no imagestream unless a flag
// or the saved objects name one.
func (f *streamFlags) source(w *world) (source stream.Source, err error) {
	source = stream.Source{Controller: f.controller, Name: f.name, Network: w.policy()}
	switch {
	case f.ci.Path != "" || f.ci.Context != "":
		ci := kube.Kubeconfig{Path: cmp.Or(f.ci.Path, w.kubeconfig.Path), Context: f.ci.Context}
		if source.CI, err = ci.Connect(w.policy()); err != nil {
			return source, fmt.Errorf("the CI cluster: %w", err)
		}
	case !w.live() && len(w.sandbox.Streams.Refs()) > 0:
		w.sandbox.CI.Partial = true
		source.CI = w.sandbox.CI.Client(sandbox.AdminToken, w.policy())
		if saved := w.sandbox.Streams.Refs(); len(saved) == 1 {
			source.Imagestream = saved[0]
		}
	}
	if f.imagestream != "" {
		if source.Imagestream, err = imagestream.ParseRef(f.imagestream); err != nil {
			return source, codedError{err, exitUsage}
		}
	}
	return source, nil
}

// read reads the stream. With ownCluster, the command has no other cluster, so the usual flags may name the CI one.
func (f *streamFlags) read(ctx context.Context, w *world, ownCluster bool) (stream.Source, *stream.Stream, error) {
	ref, _ := imagestream.ParseRef(defaultStream)
	if ownCluster && w.live() {
		if ref.Namespace = cmp.Or(w.namespace, ref.Namespace); f.imagestream != "" && !strings.Contains(f.imagestream, "/") {
			f.imagestream = ref.Namespace + "/" + f.imagestream
		}
	}
	source, err := f.source(w)
	source.Imagestream = cmp.Or(source.Imagestream, ref)
	named := w.kubeconfig.Path != "" || w.kubeconfig.Context != ""
	switch {
	case err != nil || source.CI != nil:
	case ownCluster && w.live() && (named || f.controller == ""):
		if source.CI, err = w.kubeconfig.Connect(w.policy()); err != nil {
			err = fmt.Errorf("%w; or ask the release controller with --controller URL", err)
		}
	case f.controller == "":
		err = usagef("the stream is needed: give --ci-context, --ci-kubeconfig or --controller, or its saved ImageStream and ReleasePayloads")
	case f.imagestream != "":
		err = usagef("--stream names an imagestream, which takes the CI cluster: with --controller alone, use --controller-stream")
	}
	if err != nil {
		return source, nil, err
	}
	found, err := source.Read(ctx)
	if err == nil {
		err = found.CheckExists()
	}
	return source, found, err
}

// findNightly takes "latest" for the newest Accepted one.
func findNightly(found *stream.Stream, tag string) (*stream.Nightly, error) {
	if tag == "latest" {
		return found.Accepted(tag)
	}
	return found.Find(tag)
}
