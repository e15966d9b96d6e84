package soak

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/withdraw"
)

var (
	namesSecret  = regexp.MustCompile(`(?:--secret|the key kubeconfig of the secret) ([\w-]+)`)
	namesCluster = regexp.MustCompile(`nightshift rollout acknowledge --cluster ([\w-]+)`)
	namesTag     = regexp.MustCompile(`nightshift withdraw \S+:(\S+)`)
	namesRelease = regexp.MustCompile(`nightshift release \S+/([\w-]+)(?: --plan ([\w-]+))?( --again)?`)
	// A link's part of a message is its cause, its remedy and its page.
	aboutALink = regexp.MustCompile(`(?m)^(\w+): .*\nRemedy: .*`)
)

// followAdvice is the operator, a day after a message. They do what it says and nothing else, and they pass over a
// link that has been told as mended since.
func (w *world) followAdvice(event, body string) {
	switch event {
	case "rejected":
		w.revert(failsJobs) // The failed job and the pull requests lead to it.
	case "warning":
		w.rotate(namesSecret.FindStringSubmatch(body)[1])
	default:
		for _, part := range aboutALink.FindAllStringSubmatch(body, -1) {
			if w.alarms[part[1]] {
				w.mend(part[0])
			}
		}
	}
}

func (w *world) mend(advice string) {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(advice, phrase) })
	}
	onClusters := slices.Collect(maps.Keys(effects))
	switch {
	case namesCluster.MatchString(advice):
		// The next nightly carries the same change, so the harm is acknowledged only once its revert is promoted.
		if !w.revert(onClusters...) && len(w.lastPromoted.commit.flaws) == 0 {
			w.acknowledge(namesCluster.FindStringSubmatch(advice)[1], advice)
		}
		return
	case says("wait for a nightly with a fix", "was backed out", "the image is at fault") && w.revert(onClusters...),
		says("failed in task cpo-override-check") && w.revert(breaksOverrides),
		says("revert or fix the change") && w.revert(failsJobs),
		says("fix the build", "why Konflux has not built") && w.revert(failsBuild):
		return
	case says("start it again in Konflux", "why Konflux has not built") && len(w.alarms) == 1:
		w.note("the operator starts the build again")
		w.startBuild(push(w.git.newestThatBuilds()))
	case namesSecret.MatchString(advice):
		w.rotateIfRefused(namesSecret.FindStringSubmatch(advice)[1])
	case says("the credential of watch-stream"):
		w.rotateIfRefused(watcherSecret)
	case says("the log of the CronJob promote-accepted") && apierrors.IsUnauthorized(w.promoter.lastErr):
		w.rotateIfRefused(promoterSecret)
	case namesTag.MatchString(advice):
		w.command("withdraw", func(in pod) error {
			job := withdraw.Job{Source: in.source(person), Tag: namesTag.FindStringSubmatch(advice)[1], Reason: "it is stuck"}
			_, err := job.Run(in.ctx)
			return err
		})
	case says("nightshift prune"):
		w.command("prune", pruneNightlies)
	}
	if namesRelease.MatchString(advice) {
		w.command("release", func(in pod) error { return releaseAsTold(in, advice) })
	}
}

func (w *world) command(name string, work func(pod) error) {
	w.counts["commands: "+name]++
	w.note("the operator runs nightshift %s", name)
	w.start("command", name, time.Hour, func(r *run) error { return work(r.pod(0)) }, func(error) {})
}

func (w *world) rotate(secret string) {
	w.counts["commands: rotate-kubeconfig"]++
	w.note("the operator rotates %s", secret)
	w.issue(secret)
	w.touch("trouble")
}

func (w *world) rotateIfRefused(secret string) {
	if w.isRefused(secret) {
		w.rotate(secret)
	}
}

func (w *world) acknowledge(cluster, advice string) {
	w.command("rollout acknowledge", func(in pod) error {
		if _, err := (rollout.Override{Hub: in.connect("hub", person)}).Acknowledge(in.ctx, cluster); err != nil {
			return err
		}
		return releaseAsTold(in, advice)
	})
}

// releaseAsTold passes over a build whose flaw the operator has reverted.
func releaseAsTold(in pod, advice string) error {
	words := namesRelease.FindStringSubmatch(advice)
	var isReverted bool
	in.locked(func() {
		isGone := func(f flaw) bool { return !slices.Contains(in.git.tip.flaws, f) }
		isReverted = words == nil || slices.ContainsFunc(in.builds[words[1]].commit.flaws, isGone)
	})
	if isReverted {
		return nil
	}
	_, err := konflux.ReleaseByHand(in.ctx, in.connect("konflux", person), konflux.ManualRequest{
		Snapshot: kube.Ref{Namespace: namespace, Name: words[1]}, Plan: words[2], Again: words[3] != "",
	})
	return err
}
