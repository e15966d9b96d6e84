//go:build long

package bundle_test

import (
	"testing"

	"github.com/operator-framework/api/pkg/manifests"
	olmvalidation "github.com/operator-framework/api/pkg/validation"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// operator-framework's reader and validators stand behind a build tag, since they import much of an API server.
func init() {
	slowBundleChecks = append(slowBundleChecks, func(t *testing.T, dir string) {
		bundle := tasktest.Must(manifests.GetBundleFromDir(dir))
		for _, result := range olmvalidation.DefaultBundleValidators.Validate(bundle.ObjectsToValidate()...) {
			for _, flaw := range result.Errors {
				t.Error(flaw)
			}
		}
	})
}
