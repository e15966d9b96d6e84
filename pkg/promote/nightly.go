package promote

import (
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/snapshot"
	"github.com/nightshift/nightshift/pkg/stream"
)

// NightlyOf returns the nightly that a Release is of, if that is Accepted and its Snapshot's components hold the image.
// For a Release that names no nightly of this stream, as one made by hand does not, it goes by the image alone.
func NightlyOf(
	release *konflux.Release, components []snapshot.Component, nightlies *stream.Stream,
) (*stream.Nightly, error) {
	if err := nightlies.CheckExists(); err != nil {
		return nil, err
	}
	tag := release.Annotations[releasecontroller.TagKey]
	source := release.Annotations[releasecontroller.SourceKey]
	ofAnotherStream := source != "" && nightlies.Imagestream != nil && source != nightlies.Imagestream.String()
	if tag == "" || ofAnotherStream {
		tag = tagOf(components, nightlies)
	}
	if tag == "" {
		return nil, reason.NotTested.Errorf("", "no nightly is of Snapshot %s, so nothing shows that it passed the gate",
			release.Spec.Snapshot)
	}
	n, err := nightlies.Accepted(tag)
	if err != nil {
		return nil, err
	}
	if !n.IsOf(components) {
		return nil, notTested(release.Spec.Snapshot, n)
	}
	return n, nil
}

// tagOf returns the tag of the newest Accepted nightly of a Snapshot's components. If none is Accepted it returns the
// newest, so that the refusal can give its state. If there is none at all it returns "".
func tagOf(components []snapshot.Component, nightlies *stream.Stream) (newest string) {
	for _, n := range nightlies.Nightlies {
		if !nightlies.MatchesComponent(&n) || !n.IsOf(components) {
			continue
		}
		if n.State == stream.Accepted {
			return n.Tag
		}
		if newest == "" {
			newest = n.Tag
		}
	}
	return newest
}
