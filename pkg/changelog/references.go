package changelog

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/klauspost/compress/zstd"
	"k8s.io/apimachinery/pkg/util/validation"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// ReferencesPath is where oc looks, in an image's last layer and no other.
const ReferencesPath = "release-manifests/image-references"

const (
	// A layer that holds only the manifests is far smaller than this.
	smallLayer  = 1 << 20
	maxUnpacked = 4 << 30
)

// ErrNoReferences matches an image from which oc could make no changelog.
var ErrNoReferences = errors.New("no changelog")

// Point is one commit of one repository.
type Point struct{ Repository, Commit string }

// references is the part of an ImageStream that oc reads.
type references struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Metadata   struct {
		Name    string    `json:"name"`
		Created time.Time `json:"creationTimestamp"`
	} `json:"metadata"`
	Spec struct {
		Tags []referencesTag `json:"tags"`
	} `json:"spec"`
}

type referencesTag struct {
	Name        string `json:"name"`
	Annotations struct {
		Repository string `json:"io.openshift.build.source-location"`
		Commit     string `json:"io.openshift.build.commit.id"`
	} `json:"annotations"`
	From struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"from"`
}

// References renders the file for the image of a component, built from a commit of the given time. It is JSON, so a
// commit of digits alone stays text. image must differ from commit to commit, or oc sees no change.
func References(component, image string, at Point, committed time.Time) ([]byte, error) {
	if _, err := (snapshot.Component{Name: component, Source: snapshot.Source{Git: snapshot.Git{URL: at.Repository, Revision: at.Commit}}}).Commit(); err != nil {
		return nil, err
	}
	if address, err := url.Parse(at.Repository); err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return nil, errors.New("the repository must be an https URL, since the release controller clones it")
	}
	if len(validation.IsDNS1123Subdomain(component)) > 0 {
		return nil, fmt.Errorf("the component is %q, and must be a name of lower-case letters, digits, dashes and dots", component)
	}
	if _, err := registry.ParseReference(image); err != nil {
		return nil, err
	}
	tag := referencesTag{Name: component}
	tag.Annotations.Repository, tag.Annotations.Commit, tag.From.Kind, tag.From.Name = gitsource.Canonical(at.Repository), at.Commit, "DockerImage", image
	file := references{Kind: "ImageStream", APIVersion: "image.openshift.io/v1"}
	file.Metadata.Name, file.Metadata.Created, file.Spec.Tags = component+"-"+at.Commit[:10], committed.UTC().Truncate(time.Second), []referencesTag{tag}
	return json.Marshal(file)
}

// PointOf reads the commit that an image says it was built from.
func PointOf(ctx context.Context, client *registry.Client, ref name.Reference) (Point, error) {
	image, err := client.Inspect(ctx, ref)
	if err != nil {
		return Point{}, fmt.Errorf("reading the commit of %s: %w", ref, err)
	}
	labelled := Labelled(image)
	if labelled.Repository != "" && labelled.Commit != "" && !HasSmallLastLayer(image) {
		return labelled, nil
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
		Repository: image.Labels["org.opencontainers.image.source"],
		Commit:     cmp.Or(image.Labels["vcs-ref"], image.Labels["org.opencontainers.image.revision"]),
	}
}

// HasSmallLastLayer reports whether it costs little to read an image's references. Konflux puts them in one layer with
// the binaries, which is too large to fetch without need.
func HasSmallLastLayer(image *registry.Image) bool {
	return len(image.Layers) == 0 || image.Layers[len(image.Layers)-1].Size <= smallLayer
}

// Flaw says why an image would give no changelog, or not that of want, as the end of a sentence about the image. It
// is "" if all is well, and also if that is not known: a last layer that is large, or cannot be read, is not judged.
func Flaw(ctx context.Context, client *registry.Client, repo name.Repository, image *registry.Image, want Point) string {
	if !HasSmallLastLayer(image) {
		return ""
	}
	points, err := readPoints(ctx, client, repo, image)
	if errors.Is(err, ErrNoReferences) {
		return fmt.Sprintf("gives %v", err)
	}
	isWanted := func(p Point) bool { return len(p.Commit) >= 7 && strings.HasPrefix(want.Commit, p.Commit) }
	if err != nil || want.Commit == "" || slices.ContainsFunc(points, isWanted) {
		return ""
	}
	return fmt.Sprintf("gives a wrong changelog: %s names commit %s, and the Snapshot %s",
		ReferencesPath, points[0].Commit, want.Commit)
}

// readPoints returns at least one point, or an error.
func readPoints(ctx context.Context, client *registry.Client, repo name.Repository, image *registry.Image) (points []Point, err error) {
	var text []byte
	if n := len(image.Layers); n > 0 {
		err = client.ReadBlob(ctx, repo.Digest(image.Layers[n-1].Digest.String()), func(layer io.Reader) (err error) {
			text, err = findInLayer(layer, string(image.Layers[n-1].MediaType))
			return err
		})
	}
	if err != nil {
		return nil, err
	} else if text == nil {
		return nil, fmt.Errorf("%w: its last layer lacks %s, which the task release-manifests renders", ErrNoReferences, ReferencesPath)
	}
	var file references
	if text, err = kyaml.YAMLToJSON(text); err == nil {
		err = document.Decode(text, &file)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s is unreadable: %w", ErrNoReferences, ReferencesPath, err)
	}
	for _, tag := range file.Spec.Tags {
		if a := tag.Annotations; a.Repository != "" && a.Commit != "" && tag.From.Name != "" {
			points = append(points, Point{a.Repository, a.Commit})
		}
	}
	if points == nil || file.Kind != "ImageStream" || file.APIVersion != "image.openshift.io/v1" {
		return nil, fmt.Errorf("%w: %s is not an ImageStream whose tag has from, a source-location and a commit.id", ErrNoReferences, ReferencesPath)
	}
	return points, nil
}

// findInLayer returns nil if the file is not there. As for oc, a name with a leading ./ or / does not count.
func findInLayer(layer io.Reader, mediaType string) (text []byte, err error) {
	plain := layer
	if strings.HasSuffix(mediaType, "zstd") {
		decoder, err := zstd.NewReader(layer, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		plain = decoder
	} else if strings.HasSuffix(mediaType, "gzip") {
		if plain, err = gzip.NewReader(layer); err != nil {
			return nil, err
		}
	}
	for archive := tar.NewReader(io.LimitReader(plain, maxUnpacked)); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, layer) // to the end, where the digest is checked
			return text, err
		}
		if err == nil && entry.Name == ReferencesPath {
			text, err = io.ReadAll(io.LimitReader(archive, smallLayer))
		}
		if err != nil {
			return nil, err
		}
	}
}
