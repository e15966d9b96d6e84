// Package operand has the names of the HyperShift operator's image, which MCE calls an operand.
package operand

import (
	"cmp"
	"strings"

	"github.com/nightshift/nightshift/pkg/registry"
)

// Key is the image's name in MCE's bundle. It is matched exactly: hypershift_addon_operator is another image.
const Key = "hypershift_operator"

// Variable returns the variable from which MCE's operator takes the image that has this key.
func Variable(key string) string { return "OPERAND_IMAGE_" + strings.ToUpper(key) }

// Same compares digests where there are any, so that a mirror's copy is the same image. a and b are each a pull
// spec or a bare digest.
func Same(a, b string) bool {
	return cmp.Or(registry.Split(a).Digest, a) == cmp.Or(registry.Split(b).Digest, b)
}
