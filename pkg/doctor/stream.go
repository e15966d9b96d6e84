package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/gate"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/stream"
)

// chooseStream settles the stream that the later links follow: the caller's, or else the admission's first destination.
func (d *diagnosis) chooseStream() {
	named := d.Source.Imagestream.Name != ""
	switch {
	case !named && len(d.destinations) > 0:
		d.Source.Imagestream = d.destinations[0]
	case named && len(d.destinations) == 0:
		d.destinations = []kube.Ref{d.Source.Imagestream}
	}
}

func (d *diagnosis) checkStream(ctx context.Context) Link {
	followed := d.Source.Imagestream
	if followed.Name == "" {
		d.Source.CI = nil // Only the controller can find a stream without its imagestream.
	}
	if d.Source.CI == nil && d.Source.Controller == "" {
		return unknownWithout("CI cluster and the stream: name them with --ci-context and --stream")
	}
	found, err := d.Source.Read(ctx)
	if err != nil {
		return unknown("%v", err)
	}
	if found.Imagestream == nil {
		d.stream = found // It still has the controller's verdicts.
		return unknownWithout("CI cluster")
	}
	if found.Imagestream.Exists {
		d.stream = found
	}
	link := d.judgeStream(followed, found)
	if link.State != OK || len(d.destinations) == 1 || !slices.Contains(d.destinations, followed) {
		return link
	}

	// The later links follow one stream, but a mistake in any destination loses nightlies.
	others := filter(d.destinations, func(ref *kube.Ref) bool { return *ref != followed })
	for _, other := range others {
		if otherLink := d.checkOtherStream(ctx, other); otherLink.State != OK {
			return otherLink
		}
	}
	return ok("%s, and %s; name one with --stream to follow it",
		link.Message, words.Count(len(others), "other destination"))
}

func (d *diagnosis) checkOtherStream(ctx context.Context, ref kube.Ref) Link {
	source := d.Source
	source.Imagestream = ref
	found, err := source.Read(ctx)
	if err != nil {
		return unknown("%v", err)
	}
	return d.judgeStream(ref, found)
}

func (d *diagnosis) judgeStream(ref kube.Ref, found *stream.Stream) Link {
	const correctConfig = "correct the stream's config in openshift/release; nightshift gate lint checks it"
	switch {
	case !found.Imagestream.Exists:
		return broken("imagestream %s does not exist on %s", ref, d.Source.CI.Server()).
			withRemedy("correct destination-imagestream in the admission")
	case found.Imagestream.Config == "":
		return broken("no release controller watches imagestream %s: it has no annotation release.openshift.io/config", ref).
			withRemedy("correct destination-imagestream in the admission, or add the stream's config to openshift/release")
	case found.Config.EndOfLife:
		return broken("the config of %s has endOfLife", ref).withRemedy(correctConfig)
	case !found.Imagestream.Public:
		return broken("imagestream %s has no public address, so the release controller ignores it", ref).
			withRemedy("ask the CI cluster's administrators to expose its registry")
	}
	findings, _ := gate.Linter{}.Lint([]byte(found.Imagestream.Config))
	for _, finding := range findings {
		if finding.StopsController() {
			return broken("the config of %s stops the release controller: %s: %s", ref, finding.Path, finding.Message).
				withRemedy(correctConfig)
		}
	}
	if found.Imagestream.Full() {
		return broken("imagestream %s is full, so no new tag can be stored or imported", ref).
			withRemedy("%v", imagestream.ErrFull)
	}
	return ok("a release controller watches %s", ref)
}

func (d *diagnosis) checkRoom() Link {
	if d.stream == nil || d.stream.Imagestream == nil {
		return unknownWithout("imagestream")
	}
	held := d.stream.Imagestream
	taken := fmt.Sprintf("the stream takes %d%% of etcd's limit, with %s",
		held.Percent(), words.Count(len(held.Tags), "tag"))
	if held.Crowded() {
		return broken("%s", taken).
			withRemedy("nightshift prune --stream %s; if the CronJob prune-nightlies is set up, see its log", held)
	}
	return ok("%s", taken)
}
