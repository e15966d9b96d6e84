package cli

import (
	"context"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/stream"
)

// chooseStreamOf lets a name of the form NAMESPACE/STREAM:TAG choose the stream, as --stream would.
func (f *streamFlags) chooseStreamOf(names ...string) error {
	f.named = kube.Ref{}
	for _, name := range names {
		ref, _ := stream.SplitName(name)
		switch {
		case ref.Name == "":
		case f.named.Name != "" && f.named != ref:
			return usagef("the tags are of %s and of %s: name those of one stream at a time", f.named, ref)
		case f.imagestream != "" && f.imagestream != ref.String() && f.imagestream != ref.Name:
			return usagef("%s is not of the stream %s: leave out --stream", name, f.imagestream)
		default:
			f.named = ref
		}
	}
	return nil
}

// readStreamOf is readStream for a command that takes a nightly. It also returns the tag that the name stands for.
func (f *streamFlags) readStreamOf(
	ctx context.Context, c *clusterFlags, name string,
) (nightlies *stream.Stream, source stream.Source, tag string, err error) {
	if err = f.chooseStreamOf(name); err != nil {
		return nil, source, "", err
	}
	if nightlies, source, err = f.readStream(ctx, c); err != nil {
		return nil, source, "", err
	}
	tag, err = nightlies.Resolve(name)
	return nightlies, source, tag, err
}

// tagToChange returns the source of the stream that a name chooses, and the tag that it stands for there.
func (f *streamFlags) tagToChange(
	ctx context.Context, c *clusterFlags, name string,
) (source stream.Source, tag string, err error) {
	if err = f.chooseStreamOf(name); err != nil {
		return source, "", err
	}
	if source, err = f.sourceToChange(c); err != nil {
		return source, "", err
	}
	nightlies, err := source.ReadTags(ctx)
	if err == nil {
		err = nightlies.CheckExists()
	}
	if err == nil {
		tag, err = nightlies.Resolve(name)
	}
	return source, tag, err
}
