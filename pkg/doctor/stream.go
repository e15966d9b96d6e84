package doctor

import (
	"fmt"

	"github.com/nightshift/nightshift/pkg/gate"
	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/stream"
)

// checkStream sets d.stream, if the stream can be read.
func (d *diagnosis) checkStream(reading stream.Reading) Link {
	const needsCI = "cannot be checked without the CI cluster: name it with --ci-context or --ci-kubeconfig"
	switch {
	case d.Source.CI != nil, d.Source.Controller != "" && d.Source.Name != "":
	case d.Source.Imagestream.Name == "":
		return unknownWithout("CI cluster and the stream: name them with --ci-context and --stream")
	default:
		return unknown(needsCI)
	}
	found := reading.Stream
	if reading.Err != nil {
		return unknown("%v", reading.Err)
	}
	if found.Imagestream == nil {
		d.stream = found // It still has the controller's verdicts.
		return unknown(needsCI)
	}
	if found.Imagestream.Exists {
		d.stream = found
	}
	return d.judgeStream(found)
}

func (d *diagnosis) judgeStream(found *stream.Stream) Link {
	ref := d.Source.Imagestream
	const correctConfig = "correct the stream's config in openshift/release; nightshift gate lint FILE checks it"
	switch {
	case !found.Imagestream.Exists:
		return broken("imagestream %s does not exist on %s", ref, d.Source.CI.Server()).
			withRemedy("correct destination-imagestream in the admission")
	case found.Imagestream.Config == "":
		return broken("no release controller watches imagestream %s: it has no annotation %s",
			ref, releasecontroller.ConfigKey).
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
			withRemedy("%s", d.stream.Command("prune", ""))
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
			withRemedy("%s; if the CronJob prune-nightlies is set up, see its log", d.stream.Command("prune", ""))
	}
	return ok("%s", taken)
}
