//go:build long

package bundle_test

import (
	"testing"

	"github.com/operator-framework/api/pkg/manifests"
	olmvalidation "github.com/operator-framework/api/pkg/validation"
)

// The validators stand behind a build tag, since they need much of an API server to be compiled.
func init() {
	slowBundleChecks = append(slowBundleChecks, func(t *testing.T, bundle *manifests.Bundle) {
		for _, result := range olmvalidation.DefaultBundleValidators.Validate(bundle.ObjectsToValidate()...) {
			for _, flaw := range result.Errors {
				t.Error(flaw)
			}
		}
	})
}
