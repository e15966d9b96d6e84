package display

import (
	"fmt"
	"strings"
)

// ShortImage returns the start of an image's digest. -o json has it whole.
func ShortImage(image string) string {
	if _, digest, pinned := strings.Cut(image, "@"); pinned {
		return fmt.Sprintf("%.19s", digest)
	}
	return image
}
