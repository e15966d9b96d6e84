package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/stream"
)

func (d *diagnosis) checkVerification(ctx context.Context) Link {
	if d.stream == nil {
		return unknownWithout("imagestream")
	}
	nightlies := filter(d.stream.Nightlies, func(n *stream.Nightly) bool { return !n.Ignored })
	// Of those that are verifying, the oldest is the first to count as stuck.
	for _, n := range slices.Backward(nightlies) {
		if n.State == stream.Verifying {
			return d.judgeVerifying(ctx, &n)
		}
	}
	for _, n := range nightlies {
		switch n.State {
		case stream.Unknown:
			return d.explainNoVerdict(&n)
		case stream.Failed:
			return broken("the release controller could not make a payload of %s", n.Tag).
				withRemedy("see why: %s",
					d.ocAtCI("describe -n "+d.Source.Imagestream.Namespace+" releasepayload "+words.ForShell(n.Tag)))
		case stream.Rejected:
			return ok("nothing is verifying; the last verdict was Rejected: see %s", d.stream.Command("status", n.Tag))
		case stream.Accepted:
			return ok("nothing is verifying; the last verdict was Accepted, for %s", n.Tag)
		}
	}
	return ok("nothing has been adopted yet")
}

func (d *diagnosis) explainNoVerdict(n *stream.Nightly) Link {
	unseen := strings.Join(d.stream.Unseen, "; ")
	if d.borrowedCI && d.Source.Controller == "" && unseen != "" {
		return unknown("name the CI cluster with --ci-context, or the release controller with --controller: "+
			"with the pipeline's credential, %s", unseen)
	}
	return unknown("%s: %s", n.Tag, cmp.Or(unseen, n.Detail))
}

func (d *diagnosis) judgeVerifying(ctx context.Context, n *stream.Nightly) Link {
	adopted := cmp.Or(n.Adopted, n.Time)
	if d.since(adopted) < d.StuckAfter {
		return waiting("%s was adopted %s, and is verifying", n.Tag, d.ago(adopted))
	}
	_ = d.Source.Jobs(ctx, d.stream, n) // They only add to the message.
	var notPassed []string
	for _, job := range n.Jobs {
		if job.Blocking && job.State != stream.JobSucceeded {
			notPassed = append(notPassed, job.Key)
		}
	}
	return broken("%s was adopted %s, and still has no verdict; blocking jobs not passed: %s",
		n.Tag, d.ago(adopted), cmp.Or(words.List(notPassed), "unknown")).
		withRemedy("see %s; a job that never started may have a wrong name in the stream's config%s",
			d.stream.Command("status", n.Tag), d.howToFree(n))
}

// howToFree does not advise a withdrawal for an image that has passed under another tag, as an unchanged component's
// has. That would bar the image, and so stop every promotion until the component is built again.
func (d *diagnosis) howToFree(stuck *stream.Nightly) string {
	if d.Source.CI == nil {
		return ""
	}
	for _, other := range d.stream.In(stream.Accepted) {
		if stuck.Digest() != "" && other.Digest() == stuck.Digest() && d.stream.CheckNotWithdrawn(other.Image) == nil {
			const accept = `{"spec": {"payloadOverride": {"override": "Accepted", "reason": "its image has passed"}}}`
			return "; its image has passed as " + other.Tag + ", so to free the stream: " + d.ocAtCI("patch -n "+
				d.Source.Imagestream.Namespace+" releasepayload "+words.ForShell(stuck.Tag)+" --type=merge -p '"+accept+"'")
		}
	}
	return "; to free the stream: " + d.stream.Command("withdraw", stuck.Tag) + " --reason stuck"
}
