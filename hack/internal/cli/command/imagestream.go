package command

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

// imagestreamOf returns the imagestream of the names that have the form NAMESPACE/STREAM:TAG, or the zero Ref.
func (f *StreamFlags) imagestreamOf(names []string) (named kube.Ref, _ error) {
	for _, name := range names {
		ref, _ := stream.SplitName(name)
		switch {
		case ref.Name == "":
		case named.Name != "" && named != ref:
			return named, Usagef("the tags are of %s and of %s: name those of one stream at a time", named, ref)
		case f.imagestream != "" && f.imagestream != ref.String() && f.imagestream != ref.Name:
			return named, Usagef("%s is not of the stream %s: leave out --stream", name, f.imagestream)
		default:
			named = ref
		}
	}
	return named, nil
}

// givenImagestream returns the one that --stream, the environment or the sandbox names, or the zero Ref.
func (f *StreamFlags) givenImagestream(env Env) (kube.Ref, error) {
	switch {
	case f.imagestream != "":
		return f.parseImagestream(env)
	case env.Live() || f.namesCI():
		return exportedImagestream(env)
	}
	held := env.sandboxStreams()
	if len(held) == 1 {
		return held[0], nil
	}
	// The variable counts only if it is about the saved objects.
	if exported, err := exportedImagestream(env); err == nil && slices.Contains(held, exported) {
		return exported, nil
	}
	return kube.Ref{}, nil
}

// parseImagestream reads --stream. Where -n is about the CI cluster, the namespace may be left out.
func (f *StreamFlags) parseImagestream(env Env) (kube.Ref, error) {
	text := f.imagestream
	if env.isOnLiveCI() && !strings.Contains(text, "/") {
		exported, _ := exportedImagestream(env) // The flag replaces the variable, so a broken one is ignored.
		text = cmp.Or(exported, defaultImagestream(env)).Namespace + "/" + text
	}
	ref, err := imagestream.ParseRef(text)
	if err != nil {
		return ref, exit.With(err, exit.Usage)
	}
	return ref, nil
}

// exportedImagestream returns the one that the environment names. That is the zero Ref if it names none, or if the
// command is about another tenant.
func exportedImagestream(env Env) (kube.Ref, error) {
	text, tenant := os.Getenv(StreamVariable), env.exportedNamespace()
	if text == "" || (tenant != "" && tenant != env.namespace) {
		return kube.Ref{}, nil
	}
	ref, err := imagestream.ParseRef(text)
	if err != nil {
		return kube.Ref{}, Usagef("%s: %w", StreamVariable, err)
	}
	return inFlagNamespace(env, ref), nil
}

func defaultImagestream(env Env) kube.Ref { return inFlagNamespace(env, defaultStream) }

// inFlagNamespace lets -n replace an imagestream's namespace, where -n is about the CI cluster.
func inFlagNamespace(env Env, ref kube.Ref) kube.Ref {
	if env.isOnLiveCI() {
		ref.Namespace = cmp.Or(env.namespace, ref.Namespace)
	}
	return ref
}
