package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
)

const entrypoint = "/usr/bin/hypershift"

// Pinner looks images up. A file in an image's last layer names its source. That layer can have hundreds of megabytes,
// so a large one is read only if nothing else gives the commit.
type Pinner struct {
	// Registry is required.
	Registry *registry.Client
	Log      logrus.FieldLogger
	// NoLayers is for a caller that does not need Image.Source, which then has only what the labels say.
	NoLayers bool
	// CommitKnown says that the caller has the commit from elsewhere.
	CommitKnown bool
	// Merged says how PinNightly finds out whether the nightly's commit was merged.
	Merged stream.MergeCheck

	// isOperator is set for an image that is to be installed.
	isOperator bool
}

// Pin looks an image up in its registry, and returns it by digest. An image that is named by digest may be in a
// registry that only the clusters can read. So if that registry refuses or does not answer, Pin only logs a warning.
func (p Pinner) Pin(ctx context.Context, spec string) (Image, error) {
	if err := (jobspec.Required{"Registry": p.Registry != nil}).Check("rollout.Pinner"); err != nil {
		return Image{}, err
	}
	log := jobspec.Logger(p.Log)
	ref, err := registry.ParseReference(spec)
	if err != nil {
		return Image{}, err
	}
	parts := registry.Split(spec)
	image := Image{Repository: parts.Repository, Tag: parts.Tag, Digest: parts.Digest}
	found, err := p.Registry.Inspect(ctx, ref)
	if err != nil {
		if image.Digest == "" || errors.Is(err, registry.ErrNotFound) || ctx.Err() != nil {
			return Image{}, fmt.Errorf("looking for the image %s: %w", spec, err)
		}
		log.Warnf("cannot tell whether %s exists, or is an index: %v", spec, err)
		return image, nil
	}
	if p.isOperator && !slices.Equal(found.Entrypoint, []string{entrypoint}) {
		return Image{}, fmt.Errorf("%s %w: its entrypoint is %q, and not %s",
			spec, errNotHyperShift, strings.Join(found.Entrypoint, " "), entrypoint)
	}
	if len(found.Platforms) < 2 {
		log.Warnf("%s is for %s alone: if it is one platform of an index, name the index",
			spec, words.List(found.Platforms))
	}
	image.Digest = found.Digest.String()
	// Not every image names its source, so only a stop is an error here.
	image.Source, err = nightly.SourceIn(ctx, p.Registry, ref.Context(), found, p.need())
	if err != nil && ctx.Err() != nil {
		return Image{}, fmt.Errorf("reading the commit of %s: %w", spec, err)
	}
	return image, nil
}

func (p Pinner) need() nightly.Need {
	switch {
	case p.NoLayers:
		return nightly.NeedNothing
	case p.CommitKnown:
		return nightly.NeedIfCheap
	}
	return nightly.NeedCommit
}

// PinNightly returns the image of a nightly that may ship. tag may be stream.Latest.
func (p Pinner) PinNightly(ctx context.Context, nightlies *stream.Stream, tag string) (Image, error) {
	if nightlies == nil {
		return Image{}, reason.Usage.Errorf("", "no stream was given in which to look for %s", tag)
	}
	p.Merged.Registry, p.Merged.Log = p.Registry, p.Log
	n, err := nightlies.Shippable(ctx, tag, p.Merged)
	if err != nil {
		return Image{}, err
	}
	origin := nightly.OriginOf(n.Annotations)
	tagNamesCommit := origin.Revision != ""
	if tagNamesCommit {
		p.NoLayers = true
	}
	p.isOperator = true
	image, err := p.Pin(ctx, n.Image)
	if err != nil {
		return Image{}, err
	}
	if tagNamesCommit {
		image.Source = origin.Source()
	}
	image.Nightly = n.Tag
	image.Tag = ""
	return image, nil
}

// PinHotfix is Pin for an image that is named by hand. A hotfix must work without the stream, so it is barred only by a
// withdrawal that can be seen. source is nil if there is no stream to ask.
func (p Pinner) PinHotfix(ctx context.Context, spec string, source *stream.Source) (Image, error) {
	p.isOperator = true
	image, err := p.Pin(ctx, spec)
	if err != nil || source == nil {
		return image, err
	}
	briefly, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	nightlies, err := source.Read(briefly)
	if err == nil {
		err = nightlies.CheckExists()
	}
	if err != nil {
		jobspec.Logger(p.Log).Warnf("cannot tell whether the image was withdrawn: %v", err)
		return image, ctx.Err()
	}
	return image, nightlies.CheckNotWithdrawn(image.Digest)
}
