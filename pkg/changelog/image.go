package changelog

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/klauspost/compress/zstd"

	"github.com/nightshift/nightshift/pkg/internal/scrub"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/registry"
)

const (
	// A layer that holds only the manifests is far smaller than this.
	smallLayer  = 1 << 20
	maxUnpacked = 4 << 30

	labelRevision = "org.opencontainers.image.revision"
)

// PointOf reads the commit that an image says it was built from. It downloads a large last layer only if the image's
// labels leave the commit or the repository in doubt.
func PointOf(ctx context.Context, client *registry.Client, ref name.Reference) (Point, error) {
	image, err := client.Inspect(ctx, ref)
	if err != nil {
		return Point{}, fmt.Errorf("reading the commit of %s: %w", ref, err)
	}
	if !HasSmallLastLayer(image) && hasClearLabels(image) {
		return Labelled(image), nil
	}
	points, err := readPoints(ctx, client, ref.Context(), image)
	if err != nil {
		return Point{}, fmt.Errorf("reading the commit of %s: %w", ref, err)
	}
	return points[0], nil
}

// Labelled returns what an image's labels say of its source. Either part may be "".
func Labelled(image *registry.Image) Point {
	return Point{
		Repository: scrub.Text(image.Labels["org.opencontainers.image.source"]),
		Commit:     cmp.Or(image.Labels["vcs-ref"], image.Labels[labelRevision]),
	}
}

// hasClearLabels reports whether the labels name a repository and one full commit id. If they name two, one of them
// comes from the base image.
func hasClearLabels(image *registry.Image) bool {
	labelled := Labelled(image)
	if revision := image.Labels[labelRevision]; revision != "" && revision != labelled.Commit {
		return false
	}
	return labelled.Repository != "" && words.IsCommitID(labelled.Commit)
}

// HasSmallLastLayer reports whether it costs little to read an image's references. Konflux puts them in one layer with
// the binaries, which is too large to fetch without need.
func HasSmallLastLayer(image *registry.Image) bool {
	return len(image.Layers) == 0 || image.Layers[len(image.Layers)-1].Size <= smallLayer
}

// Flaw says why an image would give no changelog, or not that of want, as the end of a sentence about the image. It
// is "" if all is well, and also if that is not known: a last layer that is large, or cannot be read, is not judged.
func Flaw(
	ctx context.Context, client *registry.Client, repo name.Repository, image *registry.Image, want Point,
) string {
	if !HasSmallLastLayer(image) {
		return ""
	}
	points, err := readPoints(ctx, client, repo, image)
	if errors.Is(err, ErrNoReferences) {
		return fmt.Sprintf("gives %v", err)
	}
	isWanted := func(p Point) bool { return words.IsCommitPrefix(p.Commit) && strings.HasPrefix(want.Commit, p.Commit) }
	if err != nil || want.Commit == "" || slices.ContainsFunc(points, isWanted) {
		return ""
	}
	return fmt.Sprintf("gives a wrong changelog: %s names commit %s, and the Snapshot %s",
		ReferencesPath, points[0].Commit, want.Commit)
}

// readPoints returns at least one point, or an error.
func readPoints(
	ctx context.Context, client *registry.Client, repo name.Repository, image *registry.Image,
) ([]Point, error) {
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
