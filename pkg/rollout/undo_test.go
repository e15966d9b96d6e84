package rollout_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestUndoSparesClustersThatTheRolloutNeverReached(t *testing.T) {
	f := newFleet(t)
	(&acm.Agent{Hub: f.Hub, Hosting: f.Hub, Cluster: "mc-2", Default: byDefault.String()}).Install()
	tasktest.Must(f.Apply(t.Context(), imageA, "mc-1", "mc-2"))
	_, err := f.Apply(t.Context(), failsInstall, "mc-1", "mc-2")
	tasktest.ErrorContains(t, err, "--image "+failsInstall.Digest)

	_, err = f.Undo(t.Context(), "mc-1", "mc-2")
	tasktest.ErrorContains(t, err, "last rollouts differ")
	f.UndoOnly = failsInstall.Digest
	results := tasktest.Must(f.Undo(t.Context(), "mc-1", "mc-2"))
	tasktest.Equal(t, []rollout.State{results[0].State, results[1].State}, []rollout.State{rollout.Verified, rollout.Skipped})
	tasktest.Equal(t, strings.Count(f.data(), `"hypershift-operator":"`+imageA.String()), 2)
}

func TestVerifiedImageIsRestoredThoughItWasUnwellLater(t *testing.T) {
	f := newFleet(t)
	tasktest.NoError(t, f.apply(imageA))
	f.stopAgent()
	f.hosting.Patch("Deployment", "status: {replicas: 2}")
	f.interrupted(imageB)
	f.Hosting = nil
	tasktest.Equal(t, tasktest.Must(f.Undo(t.Context(), "mc-1"))[0].Image, imageA.String())
}

func TestUndoRestoresTheImageWhateverElseIsRefused(t *testing.T) {
	f := newFleet(t)
	f.EnableCPOOverrides = true
	tasktest.NoError(t, f.apply(imageA))
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server != "konflux" || strings.HasSuffix(r.URL.Path, flags) {
			http.Error(w, "refused", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
	results, err := f.Undo(t.Context(), "mc-1")
	tasktest.ErrorContains(t, err, "the override is restored, but")
	tasktest.Contains(t, results[0].Warnings[0], "remove it by hand")
	tasktest.Lacks(t, f.data(), imageA.Digest)
}

func TestUndoOfARolloutThatChangedNothing(t *testing.T) {
	f := newFleet(t)
	f.set(overrides, fmt.Sprintf("{hypershift-operator: %q}", imageA))
	tasktest.NoError(t, f.apply(imageA))
	tasktest.ErrorContains(t, f.undo(), "nothing to undo")
}
