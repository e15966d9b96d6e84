// Package bundle puts a HyperShift operator image in the files from which ACM and MCE are built:
//
//   - EditManifest changes an image manifest.
//   - Next turns an MCE bundle into the next one.
//   - NextAddon adds a version to ACM's OCM addon.
//
// Each only reads, and returns an Edit to show or to write. An Edit changes only the lines that must change.
package bundle

import (
	"github.com/nightshift/nightshift/pkg/rollout"
)

// Image is the same type as rollout.Image, which rollout.Pinner returns.
type Image = rollout.Image

// cliKey names the image that is built from the same commit as the operator's.
const cliKey = "hypershift_cli"
