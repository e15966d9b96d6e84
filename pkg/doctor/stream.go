package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/nightshift/nightshift/pkg/gate"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/stream"
)

func (e *exam) checkStream(ctx context.Context) Link {
	ref := e.Source.Imagestream
	if ref.Name == "" {
		e.Source.CI = nil
	}
	if e.Source.CI == nil && e.Source.Controller == "" {
		return Unknown.as("not seen without the CI cluster and the stream: name them with --ci-context and --stream")
	}
	found, err := e.Source.Read(ctx)
	if err != nil {
		return Unknown.as("%v", err)
	}
	if e.stream = found; found.Imagestream == nil {
		return needs("CI cluster")
	}
	if !found.Imagestream.Exists {
		e.stream = nil
	}
	link := e.judgeStream(ref, found)
	// The later links follow one stream, but a mistake in any destination loses nightlies.
	others := slices.DeleteFunc(slices.Clone(e.destinations), func(other kube.Ref) bool { return other == ref })
	if link.State != OK || len(others) == 0 || !slices.Contains(e.destinations, ref) {
		return link
	}
	for _, other := range others {
		source := e.Source
		source.Imagestream = other
		if found, err = source.Read(ctx); err != nil {
			return Unknown.as("%v", err)
		} else if link := e.judgeStream(other, found); link.State != OK {
			return link
		}
	}
	return OK.as("%s, and %s, which --stream follows instead", link.Message, words.Count(len(others), "other destination"))
}

func (e *exam) judgeStream(ref kube.Ref, found *stream.Stream) Link {
	const remedy = "correct the stream's config in openshift/release; nightshift gate lint checks it"
	switch is := found.Imagestream; {
	case !is.Exists:
		return Broken.as("imagestream %s does not exist on %s", ref, e.Source.CI.Server()).fix("correct destination-imagestream in the admission")
	case is.Config == "":
		return Broken.as("no release controller watches imagestream %s: it has no annotation release.openshift.io/config", ref).
			fix("correct destination-imagestream in the admission, or add the stream's config to openshift/release")
	case found.Config.EndOfLife:
		return Broken.as("the config of %s has endOfLife", ref).fix(remedy)
	case !is.Public:
		return Broken.as("imagestream %s has no public address, so the release controller ignores it", ref).fix("have the CI cluster's registry exposed")
	}
	findings, _ := gate.Linter{}.Lint([]byte(found.Imagestream.Config))
	for _, finding := range findings {
		if finding.StopsController() {
			return Broken.as("the config of %s stops the release controller: %s: %s", ref, finding.Path, finding.Message).fix(remedy)
		}
	}
	return OK.as("a release controller watches %s", ref)
}

func (e *exam) checkTags() Link {
	const findTheTags = "see its status.artifacts for where its tags went, and that the admission's pipelineRef is the nightly Pipeline"
	if e.stream == nil || e.stream.Imagestream == nil {
		return needs("imagestream")
	}
	for _, n := range e.stream.In(stream.Candidate) {
		if _, err := semver.StrictNewVersion(n.Tag); err != nil && n.Tag != "next" {
			return Broken.as("the tag %s is not semver: it is never adopted, and gets the candidates that came before it skipped", n.Tag).
				fix("oc tag -d %s:%s", e.stream.Imagestream, n.Tag)
		}
	}
	// A Release that skipped an older commit has succeeded without a tag.
	released := e.release != nil && e.release.Succeeded() && len(publish.OutcomeOf(e.release).Skipped) == 0
	if len(e.stream.Nightlies) == 0 {
		if released {
			return Broken.as("Release %s succeeded, but the stream has no tag", e.release.Name).fix(findTheTags)
		}
		return Waiting.as("the stream has no tag")
	}
	switch n := e.stream.Nightlies[0]; {
	case n.State == stream.ImportFailed:
		return Broken.as("%s: %s", n.Tag, n.Detail).fix("see that the CI cluster can pull %s, then release its Snapshot again", n.Image)
	case n.State == stream.Importing && e.stream.Imagestream.Full():
		return Broken.as("%s is not imported, as the stream is full", n.Tag).fix("%v", imagestream.ErrFull)
	case n.State == stream.Importing && e.now.Sub(n.Time) > grace:
		return Broken.as("%s is still being imported", n.Tag).fix("see that the CI cluster can pull %s", n.Image)
	case n.State == stream.Importing:
		return Waiting.as("%s is being imported", n.Tag)
	case released && e.tagOf(e.release) == nil && n.Time.Before(e.release.CreationTimestamp.Time):
		return Broken.as("Release %s succeeded, but no tag has come since it was made", e.release.Name).fix(findTheTags)
	default:
		return OK.as("the newest is %s, made %s", n.Tag, e.ago(n.Time))
	}
}

func (e *exam) checkCadence() Link {
	if e.stream == nil || e.stream.Imagestream == nil {
		return needs("imagestream")
	}
	next, candidates := e.stream.NextAdoption(e.now), e.stream.In(stream.Candidate)
	skipped := len(slices.DeleteFunc(e.stream.In(stream.Skipped), func(n *stream.Nightly) bool { return e.now.Sub(n.Time) > 24*time.Hour }))
	traffic := fmt.Sprintf("%s waiting, %d skipped in the last day", words.Count(len(candidates), "candidate"), skipped)
	switch {
	case next.Hold == stream.Unwatched:
		return needs("stream's config")
	case len(candidates) == 0 && skipped == 0:
		return OK.as("the stream is quiet: no tag is waiting, and none was skipped in the last day")
	case len(candidates) == 0:
		return OK.as("builds come faster than they are verified: %s", traffic)
	case next.Hold == stream.HoldUnknown:
		return Unknown.as("%s; the next adoption is %s", traffic, next.Message)
	case next.Hold != stream.NotHeld:
		return Waiting.as("%s; the next adoption is %s", traffic, next.Message)
	}
	if oldest := candidates[len(candidates)-1]; e.now.Sub(oldest.Arrived) > grace && e.now.Sub(next.NotBefore) > grace {
		return Broken.as("nothing holds the release controller, yet it has not adopted %s", next.Candidate).
			fix("unless a verdict came just now, see the controller's events: oc get events -n %s", e.stream.Imagestream.Namespace)
	}
	return Waiting.as("%s is about to be adopted", next.Candidate)
}

func (e *exam) checkVerification(ctx context.Context) Link {
	if e.stream == nil {
		return needs("imagestream")
	}
	if verifying := slices.DeleteFunc(e.stream.In(stream.Verifying), func(n *stream.Nightly) bool { return n.Ignored }); len(verifying) > 0 {
		n := verifying[len(verifying)-1]
		since := cmp.Or(n.Adopted, n.Time)
		if e.now.Sub(since) < e.StuckAfter {
			return Waiting.as("%s was adopted %s, and is verifying", n.Tag, e.ago(since))
		}
		_ = e.Source.Jobs(ctx, e.stream, n) // They only add to the message.
		var open []string
		for _, job := range n.Jobs {
			if job.Blocking && job.State != stream.JobSucceeded {
				open = append(open, job.Key)
			}
		}
		return Broken.as("%s was adopted %s, and still has no verdict; blocking jobs not passed: %s", n.Tag, e.ago(since), cmp.Or(words.List(open), "unknown")).
			fix("see nightshift status %s. If a job never started, check its name with nightshift gate lint --release-repo. "+
				"To free the stream, set spec.payloadOverride of the ReleasePayload to Rejected", n.Tag)
	}
	for _, n := range e.stream.Nightlies {
		if n.Ignored {
			continue
		}
		switch n.State {
		case stream.Unknown:
			return Unknown.as("%s: %s", n.Tag, cmp.Or(strings.Join(e.stream.Unseen, "; "), n.Detail))
		case stream.Failed:
			return Broken.as("the release controller could not make a payload of %s", n.Tag).
				fix("see why: oc describe -n %s releasepayload %s", e.Source.Imagestream.Namespace, n.Tag)
		case stream.Rejected:
			return OK.as("nothing is verifying; the last verdict was Rejected: see nightshift status %s", n.Tag)
		case stream.Accepted:
			return OK.as("nothing is verifying; the last verdict was %s, for %s", n.State, n.Tag)
		}
	}
	return OK.as("nothing has been adopted yet")
}
