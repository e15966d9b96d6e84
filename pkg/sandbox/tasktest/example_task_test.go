package tasktest_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/task"
)

// findPlan is the main function of the task under test. The task's main_test.go hands that to Main:
//
//	func TestMain(m *testing.M) { tasktest.Main(m, main) }
func findPlan() {
	var params struct {
		Release string `name:"target" help:"The Release, as namespace/name."`
	}
	var results struct {
		Plan string `name:"plan" help:"Its ReleasePlan."`
	}
	run := func(ctx context.Context, env *task.Env) error {
		ref, err := kube.ParseRef(params.Release)
		if err != nil {
			return err
		}
		cluster, err := kube.Kubeconfig{}.Connect(env.Network)
		if err != nil {
			return err
		}
		release, err := konflux.Releases.Get(ctx, cluster, ref)
		if err == nil {
			results.Plan = release.Spec.ReleasePlan
		}
		return err
	}
	task.Main(task.Spec{Name: "find-plan", Summary: "Names a plan.", Params: &params, Results: &results, Run: run})
}

// t stands for the parameter of the test.
var t *testing.T

// This is the body of a test. It runs a task as a real process, against the sandbox's Konflux cluster.
func Example() {
	s, sample := tasktest.Sample(t)
	env := []string{"KUBECONFIG=" + s.WriteFile("kubeconfig", s.Konflux.Kubeconfig("pipeline"))}
	release := "--target=" + sample.References.Release

	s.Konflux.Grant("pipeline", sandbox.Rule("get", "appstudio.redhat.com", "releases"))
	outcome := tasktest.Run(t, env, release)
	outcome.Succeeded(t)
	tasktest.Equal(t, outcome.Results["plan"], "hypershift-nightly")

	// Without its right the task fails with exit code 1, and in an outage with 3.
	s.Konflux.Grant("pipeline")
	tasktest.Run(t, env, release).Failed(t, 1, "forbidden")
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		sandbox.ServerError.Inflict(w, r, next)
	})
	tasktest.Run(t, env, release).Failed(t, 3)
}
