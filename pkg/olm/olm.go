// Package olm has OLM install ACM and MCE afresh from their catalogs, so that a hub gets a new HyperShift operator
// image. Resubscription.Plan checks the hub and only reads. Plan.Run makes the change, and can be stopped and resumed.
//
// It has met only stand-ins for OLM and for ACM's operator.
package olm

import (
	"github.com/nightshift/nightshift/pkg/rollout"
)

// Image is the same type as rollout.Image, which rollout.Pinner returns.
type Image = rollout.Image
