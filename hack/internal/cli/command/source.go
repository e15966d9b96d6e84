package command

import (
	"cmp"
	"fmt"
	"os"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/stream"
)

// Source returns where the stream is, or an error that says which flag is missing. names are the nightlies that the
// command is about. One of the form NAMESPACE/STREAM:TAG chooses the imagestream, as --stream would.
func (f *StreamFlags) Source(env Env, names ...string) (stream.Source, error) {
	named, err := f.imagestreamOf(names)
	if err != nil {
		return stream.Source{}, err
	}
	source, err := f.SourceWithoutDefaults(env)
	if err != nil {
		return source, err
	}
	source.Imagestream = cmp.Or(named, source.Imagestream, defaultImagestream(env))

	kubeconfigNamed := env.Kubeconfig.Path != "" || env.Kubeconfig.Context != ""
	switch {
	case source.CI != nil:
		return source, nil
	case env.isOnLiveCI() && (kubeconfigNamed || f.controller == ""):
		source.Flags = env.Kubeconfig.Flags()
		source.CI, err = f.connectByKubeconfig(env)
		return source, err
	}
	return source, f.checkControllerAlone(named)
}

// SourceToChange is Source for a command that writes, which the release controller alone cannot serve.
func (f *StreamFlags) SourceToChange(env Env, names ...string) (stream.Source, error) {
	source, err := f.Source(env, names...)
	if err == nil && source.CI == nil {
		err = Usagef("this command needs the CI cluster, as --controller can only read: give --ci-context or --ci-kubeconfig")
	}
	return source, err
}

// SourceWithoutDefaults has no CI cluster unless a flag names one or the sandbox holds a stream. It has no imagestream
// unless a flag, the environment or the saved objects name one.
func (f *StreamFlags) SourceWithoutDefaults(env Env) (source stream.Source, err error) {
	source = stream.Source{
		Controller: f.controller, Name: f.name, Component: f.component,
		Network: env.Policy(), Flags: f.CIKubeconfig(env).Flags(),
	}
	if env.Sample {
		source.Flags = " --sample"
	}
	switch {
	case f.namesCI():
		if source.CI, err = f.CIKubeconfig(env).Connect(env.Policy()); err != nil {
			return source, fmt.Errorf("the CI cluster: %w", err)
		}
	case len(env.sandboxStreams()) > 0:
		source.CI = env.Sandbox.CI.Client(sandbox.AdminToken, env.Policy())
	}
	source.Imagestream, err = f.givenImagestream(env)
	return source, err
}

func (f *StreamFlags) connectByKubeconfig(env Env) (*kube.Client, error) {
	cluster, err := env.Cluster()
	switch {
	case err == nil:
		return cluster, nil
	case f.controller != "":
		return nil, fmt.Errorf("%w; or leave out --kubeconfig and --context, to ask only the release controller", err)
	}
	return nil, fmt.Errorf("%w; or ask the release controller with --controller URL", err)
}

// checkControllerAlone checks the flags of a command that has no CI cluster. Among other things, it keeps another team
// from being shown HyperShift's nightlies.
func (f *StreamFlags) checkControllerAlone(named kube.Ref) error {
	meant := os.Getenv(StreamVariable)
	if config := ProfileOf(f.cmd).Config; config != nil {
		meant = config.StreamOf(f.component)
	}
	if named.Name != "" {
		meant = named.String()
	}
	switch {
	case f.controller == "":
		return Usagef("the stream is needed: give --ci-context, --ci-kubeconfig or --controller, " +
			"or its saved ImageStream and ReleasePayloads")
	case f.imagestream != "":
		return Usagef("--stream names an imagestream, which needs the CI cluster: " +
			"with --controller alone, use --controller-stream")
	case meant != "" && meant != defaultStream.String() && !f.cmd.Flags().Changed("controller-stream"):
		return Usagef("the release controller knows the imagestream %s by another name: "+
			"give that with --controller-stream, or the CI cluster with --ci-context", meant)
	}
	return nil
}
