// Package rollout takes a HyperShift operator image to the clusters that ACM manages, through each cluster's ConfigMap
// on the hub. Apply rolls it out, to a list of clusters or in waves. Undo and Clear go back.
//
// All that a run knows is on the hub, so one that was stopped goes on where it was when it is run again. What it makes
// of each thing that it sees is in evidence.go, and how a cluster moves on is in phase.go.
package rollout

import "github.com/nightshift/nightshift/pkg/internal/operand"

// taskName is the subject of a refusal of the settings.
const taskName = "rollout-operator"

// The image's names in each place. They are matched exactly: hypershift_addon_operator is another image.
const (
	overrideKey = "hypershift-operator"
	operatorKey = operand.Key
	mcePackage  = "multicluster-engine"
)
