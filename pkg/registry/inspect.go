package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/tidwall/gjson"
)

// maxDocument is the limit on a config or a signature.
const maxDocument = 4 << 20

// Image is what a registry says of an image. For an index, the fields from Annotations on are of one child: as in
// Konflux, the one whose "architecture/os" sorts first.
type Image struct {
	Digest v1.Hash
	// Platforms are distinct and sorted, as "linux/arm64". An attestation in an index is not one.
	Platforms []string
	// WithoutPlatform are the entries of an index that name no platform. OpenShift cannot import such an index.
	WithoutPlatform []v1.Hash
	// OtherPlatforms has the digest of an index's child for each platform but that of the child which is described here.
	OtherPlatforms map[string]v1.Hash
	// Annotations are in the manifest's order.
	Annotations []Annotation
	ConfigType  string
	// Labels, Env, Entrypoint and Created are empty for an artifact that is not a container image.
	Labels     map[string]string
	Env        []string
	Entrypoint []string
	Created    time.Time
	Layers     []v1.Descriptor
}

// Annotation is one annotation of a manifest.
type Annotation struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Inspect reads an image's manifest and config, and no layer. If it fails after it has read the manifest or the index
// that ref names, it returns what it has learned beside the error.
func (c *Client) Inspect(ctx context.Context, ref name.Reference) (*Image, error) {
	found, err := c.get(ctx, ref)
	if err != nil {
		return nil, err
	}
	image := &Image{Digest: found.Digest}
	if found.MediaType.IsIndex() {
		child, err := image.readIndex(found.Manifest)
		if err != nil {
			return image, err
		}
		found, err = c.get(ctx, ref.Context().Digest(child.String()))
		if err != nil {
			return image, err
		}
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(found.Manifest))
	if err != nil {
		return image, fmt.Errorf("reading the manifest: %w", err)
	}
	image.ConfigType = string(manifest.Config.MediaType)
	image.Layers = manifest.Layers
	for name, value := range gjson.GetBytes(found.Manifest, "annotations").ForEach {
		image.Annotations = append(image.Annotations, Annotation{Name: name.Str, Value: value.Str})
	}
	if !manifest.Config.MediaType.IsConfig() {
		return image, nil
	}
	config, err := c.readDocument(ctx, ref.Context().Digest(manifest.Config.Digest.String()))
	if err != nil {
		return image, err
	}
	return image, image.readConfig(config)
}

func (c *Client) get(ctx context.Context, ref name.Reference) (found *remote.Descriptor, err error) {
	err = c.do(ctx, ref.Context(), transport.PullScope, func(options ...remote.Option) (err error) {
		found, err = remote.Get(ref, options...)
		return err
	})
	return found, err
}

// readIndex fills in the platforms, and returns the digest of the child to inspect.
func (i *Image) readIndex(text []byte) (v1.Hash, error) {
	index, err := v1.ParseIndexManifest(bytes.NewReader(text))
	if err != nil {
		return v1.Hash{}, fmt.Errorf("reading the index: %w", err)
	}
	var children []v1.Descriptor
	for _, child := range index.Manifests {
		platform := child.Platform
		if platform == nil || platform.OS == "" || platform.Architecture == "" {
			i.WithoutPlatform = append(i.WithoutPlatform, child.Digest)
		} else if platform.Architecture != "unknown" {
			children = append(children, child)
			i.Platforms = append(i.Platforms, platform.OS+"/"+platform.Architecture)
		}
	}
	if len(children) == 0 {
		return v1.Hash{}, ErrNoPlatform
	}
	slices.Sort(i.Platforms)
	i.Platforms = slices.Compact(i.Platforms)
	// Among equals, one that is not compressed with zstd comes first.
	rank := func(d v1.Descriptor) string {
		return d.Platform.Architecture + "/" + d.Platform.OS + " " + d.Annotations["io.github.containers.compression.zstd"]
	}
	slices.SortStableFunc(children, func(a, b v1.Descriptor) int { return strings.Compare(rank(a), rank(b)) })
	platform := func(d v1.Descriptor) string { return d.Platform.OS + "/" + d.Platform.Architecture }
	children = slices.CompactFunc(children, func(a, b v1.Descriptor) bool { return platform(a) == platform(b) })
	i.OtherPlatforms = map[string]v1.Hash{}
	for _, child := range children[1:] {
		i.OtherPlatforms[platform(child)] = child.Digest
	}
	return children[0].Digest, nil
}

func (i *Image) readConfig(text []byte) error {
	var file struct {
		OS, Architecture string
		Created          time.Time
		Config           struct {
			Labels          map[string]string
			Env, Entrypoint []string
		}
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return fmt.Errorf("reading the image's config: %w", err)
	}
	i.Labels = file.Config.Labels
	i.Env, i.Entrypoint = file.Config.Env, file.Config.Entrypoint
	i.Created = file.Created
	if i.Platforms == nil {
		i.Platforms = []string{file.OS + "/" + file.Architecture}
	}
	return nil
}
