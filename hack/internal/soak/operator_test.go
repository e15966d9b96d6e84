package soak

import (
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/withdraw"
)

var (
	namesSecret  = regexp.MustCompile(`(?:--secret|the key kubeconfig of the secret) ([\w-]+)`)
	namesCluster = regexp.MustCompile(`nightshift rollout acknowledge --cluster ([\w-]+)`)
	namesTag     = regexp.MustCompile(`nightshift withdraw \S+:(\S+)`)
	namesPayload = regexp.MustCompile(`oc patch -n \S+ releasepayload (\S+)`)
	namesRelease = regexp.MustCompile(`nightshift release \S+/([\w-]+)(?: --plan ([\w-]+))?( --again)?`)
	// A link's part of a message is its cause, its remedy and its page.
	aboutALink = regexp.MustCompile(`(?m)^(\w+): .*\nRemedy: .*`)
)

// followAdvice is the operator, a day after a message. They do what it says and nothing else, and they pass over a
// link that has been told as mended since. Half of the time they miss the warnings, until a token has expired.
func (w *world) followAdvice(c *component, event, body string) {
	switch event {
	case "rejected":
		w.revert(c, failsJobs) // The failed job and the pull requests lead to it.
	case "warning":
		if !w.unlucky(0.5, "missed", w.counts["commands: credentials"]) {
			w.rotate()
		}
	case "held":
		w.endHolds()
	default:
		for _, part := range aboutALink.FindAllStringSubmatch(body, -1) {
			if w.alarms[c.link(part[1])] {
				w.mend(c, part[0])
			}
		}
	}
}

func (w *world) mend(c *component, advice string) {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(advice, phrase) })
	}
	switch {
	case namesCluster.MatchString(advice):
		// The next nightly carries the same change, so the harm is acknowledged only once its revert is promoted.
		if !w.revert(c, onClusters...) && len(c.lastPromoted.commit.flaws) == 0 {
			w.acknowledge(namesCluster.FindStringSubmatch(advice)[1], advice)
		}
		return
	case says("failed in task rollout-operator") && w.revert(c, onClusters...),
		says("failed in task cpo-override-check") && w.revert(c, breaksOverrides),
		says("revert or fix the change") && w.revert(c, failsJobs),
		says("fix the build", "why Konflux has not built") && w.revert(c, failsBuild):
		return
	case says("start it again in Konflux", "why Konflux has not built"):
		w.rebuild(c)
	case namesSecret.MatchString(advice):
		w.rotateIfRefused(namesSecret.FindStringSubmatch(advice)[1])
	case says("the credential of watch-stream"):
		w.rotateIfRefused(w.secrets["watcher"])
	case says("the log of the CronJob promote-accepted") && apierrors.IsUnauthorized(w.promoter.lastErr):
		w.rotateIfRefused(w.secrets["promoter"])
	case namesPayload.MatchString(advice):
		w.acceptByHand(w.tags[namesPayload.FindStringSubmatch(advice)[1]])
	case namesTag.MatchString(advice):
		w.withdraw(w.tags[namesTag.FindStringSubmatch(advice)[1]], func() {})
	}
	if words := namesRelease.FindStringSubmatch(advice); words != nil {
		w.release(w.byName[words[1]], words[2], words[3] != "")
	}
}

func (w *world) command(name string, work func(pod) error) {
	w.counts["commands: "+name]++
	w.note("the operator runs nightshift %s", name)
	w.start("command", name, day, func(r *run) error { return work(r.pod(0)) }, func(error) {})
}

// rebuild starts a build of the newest commit in Konflux's UI, unless that has been built.
func (w *world) rebuild(c *component) {
	if newest := c.git.newestThatBuilds(); c.current.commit != newest {
		w.note("the operator starts the build of %s again", c.name)
		again := c.push(newest)
		again.run.FromUI = true
		w.startBuild(again)
	}
}

func (w *world) rotateIfRefused(secret string) {
	if w.isRefused(secret) {
		w.rotate()
	}
}

// withdraw calls then if the command succeeds.
func (w *world) withdraw(t *tag, then func()) {
	w.command("withdraw", func(in pod) error {
		source := in.source(in.connect("ci", withdrawer), t.build.stream)
		_, err := withdraw.Job{Source: source, Tag: t.name, Reason: "it must not ship"}.Run(in.ctx)
		if err == nil {
			in.locked(then)
		}
		return err
	})
}

func (w *world) acknowledge(cluster, advice string) {
	w.command("rollout acknowledge", func(in pod) error {
		_, err := rollout.Override{Hub: in.connect("hub", administrator)}.Acknowledge(in.ctx, cluster)
		if words := namesRelease.FindStringSubmatch(advice); err == nil && words != nil {
			in.locked(func() { w.release(w.byName[words[1]], words[2], false) })
		}
		return err
	})
}

// release passes over a Snapshot that has a flaw which the operator has reverted.
func (w *world) release(s *snap, plan string, again bool) {
	for _, b := range s.builds {
		if slices.ContainsFunc(b.commit.flaws, func(f flaw) bool { return !slices.Contains(b.git.tip.flaws, f) }) {
			return
		}
	}
	w.command("release", func(in pod) error {
		wanted := konflux.ManualRequest{Snapshot: inTenant(s.name), Plan: plan, Again: again}
		_, err := konflux.ReleaseByHand(in.ctx, in.connect("konflux", administrator), wanted)
		return err
	})
}
