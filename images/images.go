// Package images turns a task's binary into an image, with no daemon, no base image and no network. The same binary
// always gives the same digest.
package images

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// OpenShift replaces the user with one of its own choice. It is numeric so that runAsNonRoot can check it.
const user = "65532:65532"

// Image is one task, built for one or more platforms.
type Image struct {
	Name, Summary, Version string
	// Source is the URL of the git repository, and Revision the commit.
	Source, Revision string
	// Binaries maps a platform, such as linux/arm64, to the task's static binary.
	Binaries map[string][]byte
}

// Index returns the image for all its platforms.
func (i Image) Index() (v1.ImageIndex, error) {
	var index v1.ImageIndex = empty.Index
	for _, text := range slices.Sorted(maps.Keys(i.Binaries)) {
		platform, err := v1.ParsePlatform(text)
		if err != nil {
			return nil, err
		}
		image, err := i.image(platform, i.Binaries[text])
		if err != nil {
			return nil, fmt.Errorf("assembling %s for %s: %w", i.Name, text, err)
		}
		entry := mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}}
		index = mutate.AppendManifests(index, entry)
	}
	return index, nil
}

// Sources returns a hash of all that a task's image is made from: program, which is the hash of its binary's sources,
// and what the image puts around that binary, such as the certificate authorities.
func Sources(program string) (string, error) {
	frame, err := Image{Name: "task"}.image(&v1.Platform{}, []byte(program))
	if err != nil {
		return "", err
	}
	// Unlike the image's digest, this does not depend on how Go compresses.
	config, err := frame.ConfigName()
	return config.String(), err
}

func (i Image) image(platform *v1.Platform, binary []byte) (v1.Image, error) {
	base, err := mutate.ConfigFile(emptyImage(), &v1.ConfigFile{
		OS:           platform.OS,
		Architecture: platform.Architecture,
		Created:      v1.Time{Time: time.Unix(0, 0).UTC()},
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       user,
			Entrypoint: []string{"/" + i.Name},
			Labels: map[string]string{
				"org.opencontainers.image.title":       i.Name,
				"org.opencontainers.image.description": i.Summary,
				"org.opencontainers.image.version":     i.Version,
				"org.opencontainers.image.source":      i.Source,
				"org.opencontainers.image.revision":    i.Revision,
				"org.opencontainers.image.licenses":    "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	// The first layer is the same in every task, so a node pulls it once.
	common := Layer(types.OCILayer,
		File{Path: "etc/", Mode: 0o755},
		File{Path: "etc/ssl/", Mode: 0o755},
		File{Path: "etc/ssl/certs/", Mode: 0o755},
		File{Path: "etc/ssl/certs/ca-certificates.crt", Mode: 0o644, Content: Roots()},
		File{Path: "tmp/", Mode: 0o1777},
	)
	program := Layer(types.OCILayer, File{Path: i.Name, Mode: 0o755, Content: binary})
	return mutate.AppendLayers(base, common, program)
}

func emptyImage() v1.Image {
	return mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
}

// File is an entry of a layer. A directory's path ends in a slash.
type File struct {
	Path    string
	Mode    int64
	Content []byte
}

// Pack returns a gzipped tar file of files, with no time and no owner.
func Pack(files ...File) []byte {
	// Writing to memory cannot fail.
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, file := range files {
		_ = archive.WriteHeader(&tar.Header{Name: file.Path, Mode: file.Mode, Size: int64(len(file.Content))})
		_, _ = archive.Write(file.Content)
	}
	_ = archive.Close()
	_ = compressor.Close()
	return packed.Bytes()
}

// Layer is Pack as a layer of an image.
func Layer(mediaType types.MediaType, files ...File) v1.Layer {
	packed := Pack(files...)
	layer, _ := tarball.LayerFromOpener(func() (io.ReadCloser, error) { // What was just written can be read back.
		return io.NopCloser(bytes.NewReader(packed)), nil
	}, tarball.WithMediaType(mediaType))
	return layer
}

// Roots returns Mozilla's certificate authorities as PEM, at the version that go.mod pins. PEM cannot express a
// constraint, so a root that has one is left out.
func Roots() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
