package cli_test

import (
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// goDown has a server answer 503 to more requests in a row than a task tries without patience, once in each task.
func (r *trial) goDown(down string) {
	const refusals = 7
	r.Env = append(r.Env, "NIGHTSHIFT_REQUEST_TIMEOUT=500ms")
	r.Sandbox.Intercept(func(server string, w http.ResponseWriter, req *http.Request, next http.Handler) {
		r.mu.Lock()
		r.seen[r.task+server]++
		// The other tasks ask Konflux only to keep their record, which is advice.
		isNeeded := server != "konflux" || (r.task != "apply-mapping" && r.task != "cpo-override-check")
		refuse := server == down && isNeeded && r.seen[r.task+server] <= refusals
		r.mu.Unlock()
		if refuse {
			http.Error(w, "injected", http.StatusServiceUnavailable)
		} else {
			next.ServeHTTP(w, req)
		}
	})
}

func TestAnOutageOfAnyServerIsRiddenOut(t *testing.T) {
	for _, server := range []string{"konflux", "ci", "registry", "git"} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			r := newTrial(t)
			r.Params = map[string]string{"patience": "3m"}
			r.goDown(server)
			r.wantOneTagEach(r.run())
		})
	}
}

func TestARehearsalIsNotPatientUnlessAsked(t *testing.T) {
	t.Parallel()
	r := newTrial(t)
	r.goDown("git")
	failure := r.run().Failure()
	tasktest.Equal(t, failure.ExitCode, 3)
	release := tasktest.Must(r.Sandbox.Konflux.List("Release")[0].MarshalJSON())
	tasktest.Equal(t, gjson.GetBytes(release, "status.artifacts.failedTasks.cpo-override-check.error").Str, failure.Error)
}
