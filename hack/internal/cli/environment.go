package cli

import (
	"os"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
)

// A team exports this pair once. Each has one meaning in every command, which -n and --stream do not.
const (
	// namespaceVariable is the tenant's namespace on the live Konflux cluster.
	namespaceVariable = "NIGHTSHIFT_NAMESPACE"
	// streamVariable is that tenant's imagestream on the CI cluster, as NAMESPACE/NAME.
	streamVariable = "NIGHTSHIFT_STREAM"
)

// exportedNamespace is "" for a command whose cluster is not Konflux.
func (c *clusterFlags) exportedNamespace() string {
	if !c.onKonflux {
		return ""
	}
	return os.Getenv(namespaceVariable)
}

// exportedStream returns the imagestream that the environment names. That is the zero Ref if it names none, or if the
// command is about something else: the sample, saved objects that lack it, or another tenant.
func (f *streamFlags) exportedStream(c *clusterFlags) (kube.Ref, error) {
	text := os.Getenv(streamVariable)
	tenant := c.exportedNamespace()
	if text == "" || (tenant != "" && tenant != c.namespace) {
		return kube.Ref{}, nil
	}
	ref, err := imagestream.ParseRef(text)
	if !c.live() && !f.namesCI() {
		if err == nil && c.sandbox.Streams.Has(ref) {
			return ref, nil
		}
		return kube.Ref{}, nil
	}
	if err != nil {
		return ref, usagef("%s: %w", streamVariable, err)
	}
	// Here -n is the stream's namespace, and a flag wins.
	if f.onlyCluster && c.live() && c.namespace != "" {
		ref.Namespace = c.namespace
	}
	return ref, nil
}

// checkControllerStream is for --controller alone, which would otherwise show another team HyperShift's nightlies.
func (f *streamFlags) checkControllerStream() error {
	meant := os.Getenv(streamVariable)
	if f.named.Name != "" {
		meant = f.named.String()
	}
	if meant != "" && meant != defaultStream.String() && !f.nameIsGiven() {
		return usagef("the release controller knows the imagestream %s by another name: "+
			"give that with --controller-stream, or the CI cluster with --ci-context", meant)
	}
	return nil
}
