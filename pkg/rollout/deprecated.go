package rollout

import (
	"context"

	"github.com/nightshift/nightshift/pkg/bundle"
	"github.com/nightshift/nightshift/pkg/olm"
	"github.com/nightshift/nightshift/pkg/registry"
)

// Edit is a change to files that has not been written yet.
//
// Deprecated: Use [bundle.Edit].
type Edit = bundle.Edit

// Release is what goes into a new version of MCE.
//
// Deprecated: Use [bundle.Release].
type Release = bundle.Release

// Manifest points HyperShift's entry in an image manifest at image.
//
// Deprecated: Use [bundle.EditManifest].
func Manifest(ctx context.Context, path string, image Image, images *registry.Client) (*Edit, error) {
	return bundle.EditManifest(ctx, path, image, images)
}

// Addon adds the next version of an OCM addon.
//
// Deprecated: Use [bundle.NextAddon].
func Addon(dir string, r Release) (*Edit, error) { return bundle.NextAddon(dir, r) }

// Bundle turns the MCE bundle in dir into the next one.
//
// Deprecated: Use [bundle.Next].
func Bundle(dir string, r Release) (*Edit, error) { return bundle.Next(dir, r) }

// Resubscription has OLM install ACM and MCE afresh.
//
// Deprecated: Use [olm.Resubscription].
type Resubscription = olm.Resubscription

// ResubscriptionPlan is a Resubscription that has been checked.
//
// Deprecated: Use [olm.Plan].
type ResubscriptionPlan = olm.Plan
