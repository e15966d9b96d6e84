package artifact

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"os"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const emptyConfig = "{}"

// wrap returns the archive as an image with the manifest that oras would give it, and the archive's digest. No reader
// needs the manifest, but without one the registry would delete the blob.
func wrap(archive *os.File, expiresAfter string) (v1.Image, v1.Hash, error) {
	digest, size, err := v1.SHA256(io.NewSectionReader(archive, 0, math.MaxInt64))
	if err != nil {
		return nil, digest, err
	}
	configDigest, configSize, _ := v1.SHA256(bytes.NewReader([]byte(emptyConfig)))
	manifest := v1.Manifest{
		SchemaVersion: 2,
		MediaType:     types.OCIManifestSchema1,
		ArtifactType:  "application/vnd.unknown.artifact.v1",
		Config:        v1.Descriptor{MediaType: "application/vnd.oci.empty.v1+json", Digest: configDigest, Size: configSize},
		Layers: []v1.Descriptor{{
			// Konflux labels the layer as a plain tar although it is gzipped.
			MediaType: types.OCIUncompressedLayer, Digest: digest, Size: size,
			Annotations: map[string]string{"org.opencontainers.image.title": "sourceDataArtifact"},
		}},
		Annotations: map[string]string{"org.opencontainers.image.created": time.Now().UTC().Format(time.RFC3339)},
	}
	if expiresAfter != "" {
		manifest.Annotations["quay.expires-after"] = expiresAfter
	}
	image, err := partial.CompressedToImage(wrapped{manifest, archive})
	return image, digest, err
}

// wrapped is an image whose one layer is the archive.
type wrapped struct {
	manifest v1.Manifest
	archive  *os.File
}

func (w wrapped) MediaType() (types.MediaType, error) { return w.manifest.MediaType, nil }
func (w wrapped) RawManifest() ([]byte, error)        { return json.Marshal(w.manifest) }
func (w wrapped) RawConfigFile() ([]byte, error)      { return []byte(emptyConfig), nil }

func (w wrapped) LayerByDigest(digest v1.Hash) (partial.CompressedLayer, error) {
	if digest == w.manifest.Config.Digest {
		return static.NewLayer([]byte(emptyConfig), w.manifest.Config.MediaType), nil
	}
	return fileLayer{w.manifest.Layers[0], w.archive}, nil
}

// A fileLayer is read from disk, so that a large archive takes no memory.
type fileLayer struct {
	descriptor v1.Descriptor
	file       *os.File
}

func (l fileLayer) Digest() (v1.Hash, error)            { return l.descriptor.Digest, nil }
func (l fileLayer) Size() (int64, error)                { return l.descriptor.Size, nil }
func (l fileLayer) MediaType() (types.MediaType, error) { return l.descriptor.MediaType, nil }

func (l fileLayer) Compressed() (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(l.file, 0, l.descriptor.Size)), nil
}
