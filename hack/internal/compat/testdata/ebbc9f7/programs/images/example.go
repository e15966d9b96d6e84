package example

import (
	"fmt"

	"github.com/nightshift/nightshift/images"
)

func main() {
	binaries := map[string][]byte{"linux/amd64": []byte("a"), "linux/arm64": []byte("b")}
	index, _ := images.Image{Name: "greet", Binaries: binaries}.Index()
	manifest, _ := index.IndexManifest()
	for _, image := range manifest.Manifests {
		fmt.Println(image.Platform)
	}
}
