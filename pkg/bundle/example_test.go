package bundle_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightshift/nightshift/pkg/bundle"
)

// This points an image manifest at a new image. Next and NextAddon return an Edit that is used in the same way.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "2.10.5.json")
	const manifest = `[{"image-key": "hypershift_operator",
  "image-remote": "example.com/mce", "image-name": "operator", "image-digest": "sha256:0123"}]`
	if err := os.WriteFile(path, []byte(manifest), 0o600); err != nil {
		fmt.Println(err)
		return
	}

	// For a real image, use rollout.Pinner.
	image := bundle.Image{Repository: "example.com/team/operator", Digest: "sha256:" + strings.Repeat("a", 64)}
	edit, err := bundle.EditManifest(context.Background(), path, image, nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	if err := edit.Write(); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("replaced", edit.Replaced, "in", filepath.Base(edit.Paths()[0]))
	// Output: replaced example.com/mce/operator@sha256:0123 in 2.10.5.json
}
