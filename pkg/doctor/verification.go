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
			return unknown("%s: %s", n.Tag, cmp.Or(strings.Join(d.stream.Unseen, "; "), n.Detail))
		case stream.Failed:
			return broken("the release controller could not make a payload of %s", n.Tag).
				withRemedy("see why: oc describe -n %s releasepayload %s", d.Source.Imagestream.Namespace, n.Tag)
		case stream.Rejected:
			return ok("nothing is verifying; the last verdict was Rejected: see nightshift status %s", n.Tag)
		case stream.Accepted:
			return ok("nothing is verifying; the last verdict was Accepted, for %s", n.Tag)
		}
	}
	return ok("nothing has been adopted yet")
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
		withRemedy("see nightshift status %s. "+
			"If a job never started, check its name with nightshift gate lint --release-repo. "+
			"To free the stream: nightshift withdraw %[1]s --reason TEXT", n.Tag)
}
