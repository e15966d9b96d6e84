package images_test

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"testing"

	"github.com/nightshift/nightshift/images"
)

func Example() {
	binaries := map[string][]byte{"linux/amd64": []byte("a"), "linux/arm64": []byte("b")}
	index, _ := images.Image{Name: "greet", Binaries: binaries}.Index()
	manifest, _ := index.IndexManifest()
	for _, image := range manifest.Manifests {
		fmt.Println(image.Platform)
	}
	// Output:
	// linux/amd64
	// linux/arm64
}

func TestRoots(t *testing.T) {
	if !x509.NewCertPool().AppendCertsFromPEM(images.Roots()) || bytes.Count(images.Roots(), []byte("BEGIN")) < 80 {
		t.Error("the bundle lacks the usual authorities")
	}
}
