// Command promote-accepted creates the Konflux Release of the newest Snapshot that has passed its gates.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/task"
)

type promoteAccepted struct {
	params struct {
		Plan        string `name:"releasePlan" help:"The ReleasePlan to release by, as namespace/name, or a name in the pod's namespace. It must not auto-release."`
		Imagestream string `name:"imagestream" default:"hypershift/hypershift-operator-main-nightly" help:"A stream of nightlies, as namespace/name. Those of the application's other components are found by the admission."`
		Component   string `name:"component" default:"" help:"The component whose nightlies are promoted. Needed only if the stream holds several."`
		Key         string `name:"publishKey" default:"" help:"The key in the annotation that marks a tag as promoted. If empty, the release controller's key for this plan, or else the plan's name."`
		Controller  string `name:"controller" default:"" help:"The release controller's URL, to take verdicts from there if the ReleasePayloads may not be listed."`
		Branch      string `name:"branch" default:"" help:"The branch that a nightly's commit must be on, unless it is on a git tag. If empty, the repository's default branch."`
		DryRun      bool   `name:"dryRun" default:"false" help:"Check everything, and write nothing."`
		Secret      string `name:"ci-cluster-credentials-secret" default:"hypershift-ci-promoter-credentials" help:"The Secret whose key kubeconfig logs in to the CI cluster."`
	}
	flags struct {
		Kubeconfig string `name:"ci-kubeconfig" default:"/credentials/kubeconfig" help:"The CI cluster's kubeconfig."`
	}
	results struct {
		Tag     string `name:"tag" help:"The nightly that was chosen; empty if there is none."`
		Release string `name:"release" help:"Its Release, as namespace/name; empty if it is passed over, or the release controller is yet to promote it."`
		Created bool   `name:"created" help:"Whether this run created the Release."`
	}
}

func main() {
	t := new(promoteAccepted)
	task.Main(task.Spec{
		Name:    "promote-accepted",
		Summary: "Creates the Konflux Release of the newest Snapshot whose gated images are all Accepted, once.",
		Description: `It passes over an image that was withdrawn under any tag, one whose commit was not merged, and one
that is older than what it has promoted. It refuses a plan that auto-releases, and a Snapshot whose digest is not the
tested one. If the release controller promotes by the same plan, it leaves that to the controller. samples/ runs it
as a CronJob.`,
		Params:  &t.params,
		Flags:   &t.flags,
		Results: &t.results,
		Secrets: []task.Secret{{
			Param: "ci-cluster-credentials-secret", Key: "kubeconfig",
			Path: "/credentials/kubeconfig", Flag: "ci-kubeconfig",
		}},
		MemoryMiB: 192,
		Run:       t.run,
	})
}

func (t *promoteAccepted) run(ctx context.Context, env *task.Env) (err error) {
	job := promote.Job{
		Key: t.params.Key, DryRun: t.params.DryRun, Secret: t.params.Secret, Branch: t.params.Branch,
		Git: env.Git(), Log: env.Log,
		Source: stream.Source{Controller: t.params.Controller, Component: t.params.Component, Network: env.Network},
	}
	job.Source.Imagestream, err = imagestream.ParseRef(t.params.Imagestream)
	if err != nil {
		return task.BadParam("imagestream", err)
	}
	job.Source.CI, err = kube.Kubeconfig{Path: t.flags.Kubeconfig}.ConnectSecret(env.Network, t.params.Secret)
	if err != nil {
		return err
	}
	job.Konflux, err = kube.Kubeconfig{}.Connect(env.Network)
	if err != nil {
		return err
	}
	job.Plan, err = job.Konflux.ParseRef(t.params.Plan)
	if err != nil {
		return task.BadParam("releasePlan", fmt.Errorf("the param releasePlan: %w", err))
	}

	outcome, err := job.Run(ctx)
	t.results.Tag, t.results.Created = outcome.Tag, outcome.Created
	if outcome.Release.Name != "" {
		t.results.Release = outcome.Release.String()
	}
	if errors.Is(err, stream.ErrWhichComponent) {
		return fmt.Errorf("%w; name one in the param component", err)
	}
	return err
}
