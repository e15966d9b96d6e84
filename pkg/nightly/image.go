package nightly

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/klauspost/compress/zstd"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/registry"
)

const (
	// A layer that holds only the manifests is far smaller than this.
	smallLayer  = 1 << 20
	maxUnpacked = 4 << 30
)

// hasSmallLastLayer reports whether it costs little to read an image's references. Konflux puts them in one layer with
// the binaries, which is too large to fetch without need.
func hasSmallLastLayer(image *registry.Image) bool {
	return len(image.Layers) == 0 || image.Layers[len(image.Layers)-1].Size <= smallLayer
}

// ChangelogFlaw says why an image would give no changelog, or not that of want, as the end of a sentence about the
// image. It is "" if all is well, and also if the last layer is large or cannot be read.
func ChangelogFlaw(
	ctx context.Context, client *registry.Client, repo name.Repository, image *registry.Image, want Source,
) string {
	if !hasSmallLastLayer(image) {
		return ""
	}
	sources, err := readSources(ctx, client, repo, image)
	if errors.Is(err, ErrNoReferences) {
		return fmt.Sprintf("gives %v", err)
	}
	isWanted := func(s Source) bool { return words.IsCommitPrefix(s.Commit) && strings.HasPrefix(want.Commit, s.Commit) }
	if err != nil || want.Commit == "" || slices.ContainsFunc(sources, isWanted) {
		return ""
	}
	return fmt.Sprintf("gives a wrong changelog: %s names commit %s, and the Snapshot %s",
		ReferencesPath, sources[0].Commit, want.Commit)
}

// readSources returns at least one source, or an error.
func readSources(
	ctx context.Context, client *registry.Client, repo name.Repository, image *registry.Image,
) ([]Source, error) {
	var text []byte
	if len(image.Layers) > 0 {
		last := image.Layers[len(image.Layers)-1]
		err := client.ReadBlob(ctx, repo.Digest(last.Digest.String()), func(layer io.Reader) (err error) {
			text, err = findInLayer(layer, string(last.MediaType))
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if text == nil {
		return nil, fmt.Errorf("%w: its last layer lacks %s, which the Containerfile must write",
			ErrNoReferences, ReferencesPath)
	}
	return parseReferences(text)
}

// findInLayer returns the references, or nil if the layer has none. As in oc, a name that begins with ./ or / does not
// count.
func findInLayer(layer io.Reader, mediaType string) ([]byte, error) {
	plain, err := decompress(layer, mediaType)
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	archive := tar.NewReader(io.LimitReader(plain, maxUnpacked))
	var text []byte
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, layer) // The digest is checked at the end of the blob.
			return text, err
		}
		if err != nil {
			return nil, err
		}
		if entry.Name == ReferencesPath {
			text, err = io.ReadAll(io.LimitReader(archive, smallLayer))
			if err != nil {
				return nil, err
			}
		}
	}
}

func decompress(layer io.Reader, mediaType string) (io.ReadCloser, error) {
	switch {
	case strings.HasSuffix(mediaType, "gzip"):
		return gzip.NewReader(layer)
	case strings.HasSuffix(mediaType, "zstd"):
		decoder, err := zstd.NewReader(layer, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(layer), nil
}
