package cosign

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
)

// Search says how a look through the layers that are attached to an image ended. If Found is set, the rest is of no
// interest.
type Search struct {
	Found bool
	// TooLarge describes the layers that were skipped unread.
	TooLarge []string
	// Err says that some place could not be read. An outage is preferred to other errors, since a retry may mend it.
	Err error
}

// A walk visits the layers of one kind that are attached to an image, newest first, until one is accepted. An
// outage ends the look at the tag or at the referrers, so it is not waited for again at each layer.
type walk struct {
	client *registry.Client
	image  name.Digest
	// In the tag form, the layers have mediaType and their tag ends in suffix.
	suffix    string
	mediaType types.MediaType
	limitMiB  int64
	accept    func(layer v1.Descriptor, content []byte) bool

	Search
}

func (w walk) run(ctx context.Context) Search {
	w.visit(ctx, w.image.Tag(strings.Replace(w.image.DigestStr(), ":", "-", 1)+w.suffix))
	if w.Found {
		return Search{Found: true}
	}
	referrers, err := w.client.Referrers(ctx, w.image)
	w.note(err)
	// Registries disagree on the type that they list for a bundle, so each referrer is looked at.
	for _, referrer := range referrers {
		down := w.visit(ctx, referrer)
		if w.Found {
			return Search{Found: true}
		}
		if down {
			break
		}
	}
	return w.Search
}

// visit reads the layers of one manifest, which need not exist. It reports whether it met an outage.
func (w *walk) visit(ctx context.Context, manifest name.Reference) (down bool) {
	layers, err := w.client.Layers(ctx, manifest)
	if !errors.Is(err, registry.ErrNotFound) {
		w.note(err)
	}
	for _, layer := range slices.Backward(layers) {
		if !isBundle(layer) && layer.MediaType != w.mediaType {
			continue
		}
		if layer.Size > w.limitMiB<<20 {
			w.TooLarge = append(w.TooLarge,
				fmt.Sprintf("layer %s of %d bytes is larger than the limit of %d MiB", layer.Digest, layer.Size, w.limitMiB))
			continue
		}
		content, err := w.read(ctx, layer)
		w.note(err)
		if err == nil && w.accept(layer, content) {
			w.Found = true
			return false
		}
		if errors.Is(err, network.ErrUnavailable) {
			return true
		}
	}
	return errors.Is(err, network.ErrUnavailable)
}

func (w *walk) read(ctx context.Context, layer v1.Descriptor) ([]byte, error) {
	content := bytes.NewBuffer(make([]byte, 0, max(layer.Size, 0)+bytes.MinRead))
	err := w.client.ReadBlob(ctx, w.image.Digest(layer.Digest.String()), func(r io.Reader) error {
		content.Reset()
		size, err := content.ReadFrom(io.LimitReader(r, layer.Size+1))
		if size > layer.Size {
			return fmt.Errorf("layer %s is larger than its manifest says", layer.Digest)
		}
		return err
	})
	return content.Bytes(), err
}

func (w *walk) note(err error) {
	if errors.Is(err, network.ErrUnavailable) {
		w.Err = err
	}
	w.Err = cmp.Or(w.Err, err)
}

func isBundle(layer v1.Descriptor) bool {
	return strings.HasPrefix(string(layer.MediaType), "application/vnd.dev.sigstore.bundle")
}
