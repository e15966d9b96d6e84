package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/internal/logs"
	"github.com/nightshift/nightshift/pkg/internal/required"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
)

// Image is an image that has been pinned.
type Image struct {
	// Repository has the registry's host, and Digest is that of the index.
	Repository, Digest string
	// Tag is the one that it was named by, if any.
	Tag string
	// Nightly is its tag in the stream, if it came from there.
	Nightly string
	// Source is what is known of its commit.
	Source changelog.Point
}

// String is the pull spec.
func (i Image) String() string { return i.Repository + "@" + i.Digest }

// Pin looks an image up in its registry. One that is named by digest may be in a registry that only the clusters can
// read, so that it cannot be seen is then a warning.
func Pin(ctx context.Context, images *registry.Client, spec string, log logrus.FieldLogger) (Image, error) {
	return Pinner{Registry: images, Log: log}.Pin(ctx, spec)
}

// PinNightly is Pin for the nightly of a tag, or stream.Latest. It must be Accepted.
func PinNightly(
	ctx context.Context, images *registry.Client, nightlies *stream.Stream, tag string, log logrus.FieldLogger,
) (Image, error) {
	return Pinner{Registry: images, Log: log}.PinNightly(ctx, nightlies, tag)
}

// Pinner is Pin and PinNightly with a choice of what to download. An image's source is in its last layer, which can be
// hundreds of megabytes, so a large one is read only if nothing else gives the commit.
type Pinner struct {
	Registry *registry.Client
	Log      logrus.FieldLogger
	// NoLayers is for a caller that does not need Image.Source, which then has only what the labels say.
	NoLayers bool
	// CommitKnown says that the caller has the commit from elsewhere.
	CommitKnown bool
}

// Pin is as the function of that name.
func (p Pinner) Pin(ctx context.Context, spec string) (Image, error) {
	if err := (required.Fields{"Registry": p.Registry != nil}).Check("rollout.Pinner"); err != nil {
		return Image{}, err
	}
	log := logs.OrDiscard(p.Log)
	ref, err := registry.ParseReference(spec)
	if err != nil {
		return Image{}, err
	}
	var image Image
	image.Repository, image.Digest, _ = strings.Cut(spec, "@")
	if i := strings.LastIndex(image.Repository, ":"); i > strings.LastIndex(image.Repository, "/") {
		image.Repository, image.Tag = image.Repository[:i], image.Repository[i+1:]
	}
	found, err := p.Registry.Inspect(ctx, ref)
	if err != nil {
		if image.Digest == "" || errors.Is(err, registry.ErrNotFound) || ctx.Err() != nil {
			return Image{}, fmt.Errorf("looking for the image %s: %w", spec, err)
		}
		log.Warnf("cannot tell whether %s exists, or is an index: %v", spec, err)
		return image, nil
	}
	image.Digest, image.Source = found.Digest.String(), changelog.Labelled(found)
	if len(found.Platforms) < 2 {
		log.Warnf("%s is for %s alone: if it is one platform of an index, name the index",
			spec, words.List(found.Platforms))
	}
	commitKnown := p.CommitKnown || image.Source.Commit != ""
	if p.NoLayers || commitKnown && !changelog.HasSmallLastLayer(found) {
		return image, nil
	}
	if source, err := changelog.PointOf(ctx, p.Registry, ref.Context().Digest(image.Digest)); err == nil {
		image.Source = source
	}
	return image, ctx.Err()
}

// PinNightly is as the function of that name.
func (p Pinner) PinNightly(ctx context.Context, nightlies *stream.Stream, tag string) (Image, error) {
	n, err := nightlies.Accepted(tag)
	if err != nil {
		return Image{}, err
	}
	origin := nightly.OriginOf(n.Annotations)
	p.NoLayers = p.NoLayers || origin.Revision != ""
	image, err := p.Pin(ctx, n.Image)
	if origin.Revision != "" {
		image.Source = changelog.Point{Repository: origin.Repository, Commit: origin.Revision}
	}
	image.Nightly, image.Tag = n.Tag, ""
	return image, err
}

func digestOf(spec string) string {
	_, digest, _ := strings.Cut(spec, "@")
	return digest
}

// sameImage lets a mirror's copy count.
func sameImage(a, b string) bool { return cmp.Or(digestOf(a), a) == cmp.Or(digestOf(b), b) }
