// Command verify-access checks that a release pipeline may read the objects of its release.
package main

import (
	"context"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/task"
)

type verifyAccess struct {
	params struct {
		konflux.References
		RequireInternalServices bool `name:"requireInternalServices" default:"false" help:"Also require the right to create InternalRequests."`
	}
}

func main() {
	t := new(verifyAccess)
	task.Main(task.Spec{
		Name:    "verify-access",
		Summary: "Checks that the pipeline may read the objects of its release.",
		Description: `It reports every denied permission at once, each with the RBAC rule that would grant it. It does not
check that the objects exist. An API server that cannot be reached is a failure.`,
		Params: &t.params,
		Run:    t.run,
	})
}

func (t *verifyAccess) run(ctx context.Context, env *task.Env) error {
	cluster, err := kube.Kubeconfig{}.Connect(env.Network)
	if err != nil {
		return err
	}
	check := konflux.AccessCheck{
		References: t.params.References, InternalServices: t.params.RequireInternalServices, Log: env.Log,
	}
	return check.Run(ctx, cluster)
}
