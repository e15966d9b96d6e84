// Command prune-nightlies deletes the old tags that the release controller leaves behind.
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/prune"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/task"
)

type pruneNightlies struct {
	params struct {
		Imagestream string        `name:"imagestream" default:"hypershift/hypershift-operator-main-nightly" help:"The stream of nightlies, as namespace/name. Unless component or tag is set, the other destinations of its admission are pruned too."`
		OlderThan   time.Duration `name:"older-than" default:"720h" help:"How long a skipped tag or a failed import stays. 720h is 30 days."`
		Component   string        `name:"component" default:"" help:"The component whose tags are pruned. If empty, those of all."`
		Tag         string        `name:"tag" default:"" help:"A tag whose import has hung. If set, only that tag is deleted."`
		DryRun      bool          `name:"dryRun" default:"false" help:"List the tags, and delete none."`
		Secret      string        `name:"ci-cluster-credentials-secret" default:"hypershift-ci-pruner-credentials" help:"The Secret whose key kubeconfig logs in to the CI cluster."`
	}
	flags struct {
		Kubeconfig string `name:"ci-kubeconfig" default:"/credentials/kubeconfig" help:"The CI cluster's kubeconfig."`
	}
	results struct {
		Deleted   int `name:"deleted" help:"How many tags this run deleted."`
		Remaining int `name:"remaining" help:"How many tags the streams have left; 0 if they could not be read."`
	}
}

func main() {
	t := new(pruneNightlies)
	task.Main(task.Spec{
		Name:    "prune-nightlies",
		Summary: "Deletes old skipped tags and failed imports, so that the stream never fills up.",
		Description: `The release controller removes only what it has adopted. This task deletes the oldest first, and
never an adopted image, or a tag that is marked keep or has changed since the stream was read. It works on a stream
that is full, and can be stopped and run again. samples/ runs it as a CronJob, with an account that cannot
create a tag.`,
		Params:  &t.params,
		Flags:   &t.flags,
		Results: &t.results,
		Secrets: []task.Secret{{
			Param: "ci-cluster-credentials-secret", Key: "kubeconfig",
			Path: "/credentials/kubeconfig", Flag: "ci-kubeconfig",
		}},
		MemoryMiB: 128,
		Run:       t.run,
	})
}

func (t *pruneNightlies) run(ctx context.Context, env *task.Env) (err error) {
	job := prune.Job{
		Source:    stream.Source{Component: t.params.Component},
		OlderThan: t.params.OlderThan, DryRun: t.params.DryRun, Log: env.Log,
	}
	if t.params.Tag != "" {
		job.Tags = []string{t.params.Tag}
	}
	job.Source.Imagestream, err = imagestream.ParseRef(t.params.Imagestream)
	if err != nil {
		return task.BadParam("imagestream", err)
	}
	if named, _ := stream.SplitName(t.params.Tag); named.Name != "" {
		job.Source.Imagestream = named
	}
	job.Source.CI, err = kube.Kubeconfig{Path: t.flags.Kubeconfig}.ConnectSecret(env.Network, t.params.Secret)
	if err != nil {
		return err
	}

	others := t.askKonflux(ctx, env, job)
	outcome, err := job.RunWith(ctx, others...)
	t.results.Deleted, t.results.Remaining = len(outcome.Deleted), outcome.Remaining
	switch {
	case errors.Is(err, stream.ErrWhichComponent):
		return fmt.Errorf("%w; correct the param component", err)
	case err == nil:
		streams := job.Source.Imagestream.String()
		for _, other := range others {
			streams += ", " + other.String()
		}
		env.Log.Infof("Deleted %d of the %d tags of %s", t.results.Deleted, t.results.Deleted+t.results.Remaining, streams)
	}
	return err
}

// askKonflux returns the admission's other streams, and notes the credential's expiry. If Konflux fails, the named
// stream is pruned all the same, and the watcher tells of any other that fills up.
func (t *pruneNightlies) askKonflux(ctx context.Context, env *task.Env, job prune.Job) (others []kube.Ref) {
	if t.params.Tag != "" || t.params.Component != "" {
		return nil
	}
	named := job.Source.Imagestream
	cluster, err := kube.Kubeconfig{}.Connect(env.Network)
	if err == nil {
		others, err = prune.OtherDestinations(ctx, cluster, cluster.Namespace(), named)
	}
	if err != nil {
		env.Log.Warnf("only %s is pruned, as the admission's other destinations are unknown: %v", named, err)
	}
	if cluster == nil || errors.Is(err, network.ErrUnavailable) || job.DryRun {
		return others
	}
	if err := job.RecordExpiry(ctx, cluster, kube.Ref{Namespace: cluster.Namespace(), Name: t.params.Secret}); err != nil {
		env.Log.Warnf("nobody will be told before this credential expires, so apply the pruner's RBAC again: %v", err)
	}
	return others
}
