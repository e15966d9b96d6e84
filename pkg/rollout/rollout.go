// Package rollout takes a HyperShift operator image to the clusters that ACM manages. Override sets it in each
// cluster's ConfigMap on the hub, verifies it, and can undo it.
//
// There are other ways: the package bundle edits the files from which ACM and MCE are built, and the package olm has
// them installed afresh. Pin and PinNightly give the Image for all three.
//
// It has met only stand-ins for ACM.
package rollout

import "github.com/nightshift/nightshift/pkg/internal/operand"

// The image's names in each place. They are matched exactly: hypershift_addon_operator is another image.
const (
	overrideKey = "hypershift-operator"
	operatorKey = operand.Key
	mcePackage  = "multicluster-engine"
)
