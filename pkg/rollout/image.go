package rollout

import (
	"context"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/operand"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
)

// Image is an image that has been pinned to a digest: a Repository and a Digest, with the Tag or the Nightly that named
// it, and what is known of its Source. String gives the pull spec. The packages bundle and olm take the same type.
type Image = operand.Image

// Pinner has the methods Pin and PinNightly, with a choice of what to download. Its Registry is required, and its Log
// is not. A file in an image's last layer names its source. That layer can have hundreds of megabytes, so a large one
// is read only if nothing else gives the commit. CommitKnown says that the caller has the commit from elsewhere.
// NoLayers is for a caller that does not need Image.Source, which then has only what the labels say.
type Pinner = operand.Pinner

// Pin looks an image up in its registry, and returns it by digest. An image that is named by digest may be in a
// registry that only the clusters can read. So if that registry refuses or does not answer, Pin only logs a warning.
func Pin(ctx context.Context, images *registry.Client, spec string, log logrus.FieldLogger) (Image, error) {
	return Pinner{Registry: images, Log: log}.Pin(ctx, spec)
}

// PinNightly is Pin for the nightly with that tag, or for stream.Latest. The nightly must be Accepted, not withdrawn,
// and merged.
func PinNightly(
	ctx context.Context, images *registry.Client, nightlies *stream.Stream, tag string, log logrus.FieldLogger,
) (Image, error) {
	return Pinner{Registry: images, Log: log}.PinNightly(ctx, nightlies, tag)
}

func digestOf(spec string) string { return operand.DigestOf(spec) }

func sameImage(a, b string) bool { return operand.Same(a, b) }
