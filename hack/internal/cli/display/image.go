package display

import (
	"fmt"

	"github.com/nightshift/nightshift/pkg/registry"
)

// ShortImage returns the start of an image's digest. -o json has it whole.
func ShortImage(image string) string {
	if digest := registry.Split(image).Digest; digest != "" {
		return fmt.Sprintf("%.19s", digest)
	}
	return image
}
