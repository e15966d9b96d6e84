package promote

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

var nameEncoding = base32.NewEncoding("bcdfghijklmnpqrstvwxyz0123456789").WithPadding(base32.NoPadding)

func shortHash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "")))
	return nameEncoding.EncodeToString(sum[:4])
}

// releaseName is the name that the release controller would give the same Release.
func releaseName(tag, key, snapshot string) string {
	const longest = 63
	name, suffix := strings.ToLower(tag+"-konflux-"+key), "-"+shortHash(tag, key, snapshot)
	if len(name)+len(suffix) > longest {
		suffix = "-" + shortHash(name) + suffix
		name = strings.TrimSuffix(name[:longest-len(suffix)], "-")
	}
	return name + suffix
}
