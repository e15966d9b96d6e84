package soak

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	imagev1 "github.com/openshift/api/image/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

// acceptedExpire is what sandbox.SampleConfig says.
const acceptedExpire = 672 * time.Hour

// gate is the release controller.
type gate struct {
	ciAdmin *kube.Client
	// tags are all that there have ever been, by name. Two streams of a namespace may share none.
	tags map[string]*tag
	// onAdoption, if set, is called once, with the operator's next adopted tag.
	onAdoption func(*tag)
}

var payloads = kube.Resource[json.RawMessage]{
	Group: "release.openshift.io", Version: "v1alpha1", Resource: "releasepayloads",
}

func (t *tag) payload() kube.Ref { return kube.Ref{Namespace: t.build.stream.Namespace, Name: t.name} }

func (w *world) startGate() {
	w.gate = gate{ciAdmin: w.CI.Client(administrator, network.Policy{}), tags: map[string]*tag{}}
	for _, c := range w.components {
		own := strings.NewReplacer(`"hypershift"`, strconv.Quote(c.name), "14400", fmt.Sprint(c.cadence.Seconds()))
		w.Streams.Watch(c.stream, own.Replace(sandbox.SampleConfig))
	}
}

func (w *world) wakeController(c *component, wait time.Duration) {
	w.onceUp("ci", wait, func() { w.adoptNext(c) })
}

func (c *component) tagsThat(keep func(*tag) bool) []*tag {
	return slices.DeleteFunc(slices.Clone(c.inStream), func(t *tag) bool { return !keep(t) })
}

// adoptNext takes the candidate that arrived last, and skips the others.
func (w *world) adoptNext(c *component) {
	candidates := c.tagsThat(func(t *tag) bool { return t.imported && !t.skipped && t.adopted.IsZero() })
	last := c.lastAdopted
	if len(candidates) == 0 || last != nil && (last.verdict == "" || time.Since(last.adopted) < c.cadence) {
		return
	}
	chosen := candidates[len(candidates)-1]
	for _, t := range candidates {
		t.skipped = t != chosen
	}
	w.counts["skipped tags"] += len(candidates) - 1
	w.editStream(c, func(stored *imagev1.TagReference, t *tag) {
		if t.skipped && slices.Contains(candidates, t) {
			stored.Annotations["release.openshift.io/skipped"] = chosen.name
		}
	})
	chosen.adopted, c.lastAdopted = time.Now(), chosen
	w.note("adopted %s", chosen)
	w.wakeController(c, c.cadence)
	w.verify(chosen)
}

// editStream also removes the tags that are gone, and checks that none has been repointed.
func (w *world) editStream(c *component, edit func(*imagev1.TagReference, *tag)) {
	s := w.Streams.Get(c.stream)
	s.Spec.Tags = slices.DeleteFunc(s.Spec.Tags, func(t imagev1.TagReference) bool { return w.tags[t.Name].gone })
	isGone := func(t imagev1.NamedTagEventList) bool { return w.tags[t.Tag].gone }
	s.Status.Tags = slices.DeleteFunc(s.Status.Tags, isGone)
	for i, stored := range s.Spec.Tags {
		t := w.tags[stored.Name]
		if stored.From.Name != t.build.image {
			w.violated(1, "%s was repointed to %s", t, stored.From.Name)
		}
		edit(&s.Spec.Tags[i], t)
	}
	w.Streams.Put(s)
	w.touch("imagestreams")
}

// verify runs the jobs. At first the payload may say Accepted, for seconds or under a backlog for minutes.
func (w *world) verify(t *tag) {
	stage := sandbox.JobsRunning
	if w.unlucky(0.5, "early verdict", t.build) {
		stage = pick(w, []sandbox.VerificationStage{sandbox.AcceptedWithoutJobs, sandbox.AcceptedWithPendingJobs}, t.build)
		lasts := pick(w, []time.Duration{2 * time.Second, 6 * time.Second, 10 * time.Minute}, "early for", t.build)
		w.inflict("an early verdict", fmt.Sprint(t, ", for ", lasts))
		w.after(lasts, func() { w.advance(t, sandbox.JobsRunning) })
	}
	w.Controller.Adopt(t.name, t.adopted, stage)
	w.touch("imagestreams", "releasepayloads")

	length := w.between(2*time.Hour, 3*time.Hour, "jobs for", t.build)
	fails := slices.Contains(t.build.commit.flaws, failsJobs)
	switch {
	case w.unlucky(0.005, "stuck", t.release, t.build):
		w.inflict("a job that never starts", t)
		return
	case !fails && w.isFlaky(t):
		w.inflict("a flaky job", t)
		fails = true
		if w.unlucky(0.25, "accepted by hand", t.build) {
			w.onceUp("ci", 3*length, func() { w.acceptByHand(t) })
		}
	}
	w.onceUp("ci", length, func() {
		switch {
		case t.withdrawn:
		case fails:
			w.judge(t, stream.Rejected, sandbox.JobsFailed)
		default:
			w.judge(t, stream.Accepted, sandbox.JobsPassed)
		}
	})
	if act := w.onAdoption; act != nil && t.build.component == w.operator {
		w.onAdoption = nil
		act(t)
	}
}

// isFlaky holds in a calm world too, but there only if more merges follow soon, so that nothing stalls.
func (w *world) isFlaky(t *tag) bool {
	if w.calm {
		return w.roll("flaky", t.build) < 0.1 && t.build.mergesBetween(time.Now(), time.Now().Add(day)) >= 3
	}
	return w.unlucky(0.1, "flaky", t.release, t.build)
}

func (w *world) advance(t *tag, stage sandbox.VerificationStage) {
	w.Controller.Advance(t.name, stage)
	w.touch("releasepayloads")
}

func (w *world) judge(t *tag, verdict stream.State, stage sandbox.VerificationStage) {
	if t.gone {
		return
	}
	t.verdict, t.judged = verdict, time.Now()
	w.counts["nightlies "+string(verdict)]++
	w.note("%s is %s", t, verdict)
	w.advance(t, stage)
	w.removeOldTags(t.build.component)
	w.wakeController(t.build.component, time.Second)
}

func (w *world) acceptByHand(t *tag) {
	if t.gone || t.withdrawn || t.verdict == stream.Accepted {
		return
	}
	w.inflict("an acceptance by hand", t)
	override := json.RawMessage(`{"spec": {"payloadOverride": {"override": "Accepted", "reason": "a flake"}}}`)
	tasktest.Must(payloads.Patch(w.t.Context(), w.ciAdmin, t.payload(), override))
	w.judge(t, stream.Accepted, sandbox.JobsFailed)
}

func (w *world) observeWithdrawal(c call) {
	t := w.tags[c.name]
	t.withdrawn, t.build.withdrawn = true, cmp.Or(t.build.withdrawn, time.Now())
	w.counts["withdrawn tags"]++
	w.judge(t, stream.Rejected, sandbox.JobsRunning)
}

// removeOldTags leaves the five newest of each verdict, the Accepted ones that have not expired, and any marked keep.
func (w *world) removeOldTags(c *component) {
	const kept = 5
	accepted := c.tagsThat(func(t *tag) bool { return t.verdict == stream.Accepted })
	rejected := c.tagsThat(func(t *tag) bool { return t.verdict == stream.Rejected && !t.keep })
	var old []*tag
	for i, t := range accepted {
		if i < len(accepted)-kept && time.Since(t.adopted) > acceptedExpire {
			old = append(old, t)
		}
	}
	for i, t := range rejected {
		if i < len(rejected)-kept || len(accepted) > 0 && t.adopted.Before(accepted[0].adopted) {
			old = append(old, t)
		}
	}
	for _, t := range old {
		t.forget()
		check(payloads.DeleteByName(w.t.Context(), w.ciAdmin, t.payload()))
	}
	if len(old) > 0 {
		w.editStream(c, func(*imagev1.TagReference, *tag) {})
	}
}
