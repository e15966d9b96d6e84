package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"slices"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Making a compressor costs more than all the rest of a small image.
var compressors = sync.Pool{New: func() any { return value(gzip.NewWriterLevel(nil, gzip.BestSpeed)) }}

// layerOf returns a layer with these files, which is compressed only once.
func layerOf(files map[string][]byte) v1.Layer {
	var content bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&content)
	archive := tar.NewWriter(compressor)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		must(archive.WriteHeader(&tar.Header{Name: path, Size: int64(len(files[path]))}))
		value(archive.Write(files[path]))
	}
	must(archive.Close())
	must(compressor.Close())
	return value(tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content.Bytes())), nil
	}))
}
