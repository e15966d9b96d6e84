package images

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/registry"
)

// ErrNotACatalog matches the error of PullCatalog for any other image.
var ErrNotACatalog = errors.New("it is not a catalog: give the reference that make publish printed last")

const (
	lockInCatalog = "lock.yaml"
	largestLock   = 1 << 20
)

// AsCatalog returns the lock as an ordinary image with one file, which every registry takes.
func (l Lock) AsCatalog() (v1.Image, error) {
	l.Catalog, l.Published = "", nil // Those are about the publisher, and not about what was published.
	text, err := l.Text()
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(emptyImage(), Layer(types.OCILayer, File{Path: lockInCatalog, Mode: 0o644, Content: text}))
}

// PullCatalog returns the lock that AsCatalog packed. It passes over fields that a later release has added.
func PullCatalog(ctx context.Context, client *registry.Client, ref name.Reference) (lock Lock, err error) {
	layers, err := client.Layers(ctx, ref)
	if err == nil && (len(layers) != 1 || layers[0].Size > largestLock) {
		err = ErrNotACatalog
	}
	var packed []byte
	if err == nil {
		err = client.ReadBlob(ctx, ref.Context().Digest(layers[0].Digest.String()), func(blob io.Reader) (err error) {
			packed, err = io.ReadAll(io.LimitReader(blob, largestLock+1))
			return err
		})
	}
	if err == nil && (kyaml.Unmarshal(unpackLock(packed), &lock) != nil || lock.Release == "") {
		err = ErrNotACatalog
	}
	if err != nil {
		return Lock{}, fmt.Errorf("reading the catalog %s: %w", ref, err)
	}
	return lock, nil
}

// unpackLock returns nil if the layer does not begin with a lock.
func unpackLock(layer []byte) []byte {
	plain, err := gzip.NewReader(bytes.NewReader(layer))
	if err != nil {
		return nil
	}
	archive := tar.NewReader(plain)
	if file, err := archive.Next(); err != nil || file.Name != lockInCatalog || file.Size > largestLock {
		return nil
	}
	text, _ := io.ReadAll(archive) // The registry's client has checked the layer's digest.
	return text
}
