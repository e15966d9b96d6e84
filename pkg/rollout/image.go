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

// Image is an image that has been pinned to a digest.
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

// Pin looks an image up in its registry, and returns it by digest. An image that is named by digest may be in a
// registry that only the clusters can read. So if that registry refuses or does not answer, Pin only logs a warning.
func Pin(ctx context.Context, images *registry.Client, spec string, log logrus.FieldLogger) (Image, error) {
	return Pinner{Registry: images, Log: log}.Pin(ctx, spec)
}

// PinNightly is Pin for the nightly with that tag, or for stream.Latest. The nightly must be Accepted.
func PinNightly(
	ctx context.Context, images *registry.Client, nightlies *stream.Stream, tag string, log logrus.FieldLogger,
) (Image, error) {
	return Pinner{Registry: images, Log: log}.PinNightly(ctx, nightlies, tag)
}

// Pinner does what Pin and PinNightly do, with a choice of what to download. A file in an image's last layer names its
// source. That layer can have hundreds of megabytes, so a large one is read only if nothing else gives the commit.
type Pinner struct {
	// Registry is required.
	Registry *registry.Client
	Log      logrus.FieldLogger
	// NoLayers is for a caller that does not need Image.Source, which then has only what the labels say.
	NoLayers bool
	// CommitKnown says that the caller has the commit from elsewhere.
	CommitKnown bool
}

// Pin returns the image that spec names. See the function Pin.
func (p Pinner) Pin(ctx context.Context, spec string) (Image, error) {
	if err := (required.Fields{"Registry": p.Registry != nil}).Check("rollout.Pinner"); err != nil {
		return Image{}, err
	}
	log := logs.OrDiscard(p.Log)
	ref, err := registry.ParseReference(spec)
	if err != nil {
		return Image{}, err
	}
	image := splitSpec(spec)
	found, err := p.Registry.Inspect(ctx, ref)
	if err != nil {
		if image.Digest == "" || errors.Is(err, registry.ErrNotFound) || ctx.Err() != nil {
			return Image{}, fmt.Errorf("looking for the image %s: %w", spec, err)
		}
		log.Warnf("cannot tell whether %s exists, or is an index: %v", spec, err)
		return image, nil
	}
	if len(found.Platforms) < 2 {
		log.Warnf("%s is for %s alone: if it is one platform of an index, name the index",
			spec, words.List(found.Platforms))
	}
	image.Digest = found.Digest.String()
	image.Source = changelog.Labelled(found)
	if !p.readsLastLayer(found) {
		return image, nil
	}
	// Not every image names its source, so only a stop is an error here.
	source, err := changelog.PointOf(ctx, p.Registry, ref.Context().Digest(image.Digest))
	if err == nil {
		image.Source = source
	} else if ctx.Err() != nil {
		return Image{}, err
	}
	return image, nil
}

func (p Pinner) readsLastLayer(image *registry.Image) bool {
	if p.NoLayers {
		return false
	}
	commitKnown := p.CommitKnown || fullCommit.MatchString(changelog.Labelled(image).Commit)
	return !commitKnown || changelog.HasSmallLastLayer(image)
}

// PinNightly returns the image of an Accepted nightly. See the function PinNightly.
func (p Pinner) PinNightly(ctx context.Context, nightlies *stream.Stream, tag string) (Image, error) {
	if nightlies == nil {
		return Image{}, fmt.Errorf("no stream was given in which to look for %s", tag)
	}
	n, err := nightlies.Accepted(tag)
	if err != nil {
		return Image{}, err
	}
	origin := nightly.OriginOf(n.Annotations)
	tagNamesCommit := origin.Revision != ""
	if tagNamesCommit {
		p.NoLayers = true
	}
	image, err := p.Pin(ctx, n.Image)
	if err != nil {
		return Image{}, err
	}
	if tagNamesCommit {
		image.Source = changelog.Point{Repository: origin.Repository, Commit: origin.Revision}
	}
	image.Nightly = n.Tag
	image.Tag = ""
	return image, nil
}

// splitSpec takes a pull spec apart. Unlike registry.ParseReference, it keeps the repository as it was written.
func splitSpec(spec string) Image {
	name, digest, _ := strings.Cut(spec, "@")
	colon := strings.LastIndex(name, ":")
	// A colon before the last slash is that of the registry's port.
	if colon > strings.LastIndex(name, "/") {
		return Image{Repository: name[:colon], Tag: name[colon+1:], Digest: digest}
	}
	return Image{Repository: name, Digest: digest}
}

// digestOf returns "" if spec has no digest.
func digestOf(spec string) string {
	_, digest, _ := strings.Cut(spec, "@")
	return digest
}

// sameImage compares digests where there are any, so that a mirror's copy is the same image. a and b are each a pull
// spec or a bare digest.
func sameImage(a, b string) bool { return cmp.Or(digestOf(a), a) == cmp.Or(digestOf(b), b) }
