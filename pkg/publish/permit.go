package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/kube"
)

// permit answers, before the first write, whether this run may write these names to these streams. It leaves each
// missing entry with the name that it may have, or drops it as older.
func (r *run) permit(ctx context.Context) error {
	return runSteps(ctx,
		r.findWhoseRun, r.checkDestinations, r.checkOwnStreams,
		r.findVersions, r.checkOrder, r.checkVerdicts, r.checkNamesDiffer, r.chooseNames,
	)
}

func (r *run) checkDestinations(context.Context) error {
	for _, ref := range streamsOf(r.entries) {
		stream := r.streams[ref]
		if err := errors.Join(r.checkWriter(stream), r.checkWatched(stream)); err != nil {
			return err
		}
		r.warnOfSize(stream)
	}
	return nil
}

// isWatched reports whether a stream has a release controller's config.
func (r *run) isWatched(stream kube.Ref) bool { return r.streams[stream].Config != "" }

// checkWriter keeps every run but the Release's own away from a watched stream.
func (r *run) checkWriter(stream *imagestream.Stream) error {
	if !r.isWatched(stream.Ref) || r.notOwnRun == nil || r.Force {
		return nil
	}
	if !r.isTestRun() && len(r.missing()) == 0 {
		return nil // It may be the Release's own, and has nothing to write.
	}
	problem := fmt.Errorf("%w, and a release controller watches imagestream %s", r.notOwnRun, stream)
	if r.DryRun {
		r.Log.Warnf("%v, so without dryRun this would be refused unless force is set", problem)
		return nil
	}
	return reason.NotOwnRun.Errorf(stream.String(),
		"%w: for a test run set dryRun or a scratch destinationImagestream, "+
			"and to publish anyway set force", problem)
}

// checkWatched keeps a Release from succeeding with a nightly that nothing will verify. A test run may use any stream.
func (r *run) checkWatched(stream *imagestream.Stream) error {
	var cause string
	switch {
	case !stream.Exists:
		cause = "it does not exist yet"
	case !r.isWatched(stream.Ref):
		cause = "it has no annotation " + releasecontroller.ConfigKey
	case configOf(stream).EndOfLife:
		cause = "its config has endOfLife"
	default:
		return nil
	}
	problem := fmt.Sprintf("no release controller watches imagestream %s: %s", stream, cause)
	strict := r.Release.Automated()
	if r.Settings.Strict != nil {
		strict = *r.Settings.Strict
	}
	switch {
	case !strict || r.Destination != "":
		r.Log.Warn(problem + ", so nothing will verify this nightly")
	case errors.Is(r.notOwnRun, errCannotTell):
		return reason.StreamNotWatched.Errorf(stream.String(),
			"%s, so only a test run may tag it, and %w", problem, r.notOwnRun)
	case r.isTestRun() && !r.Force:
		r.Log.Warn(problem + ", so a test run may tag it, but the Release's own run would be refused")
	default:
		return reason.StreamNotWatched.Errorf(stream.String(),
			"%s; correct destination-imagestream in the admission, or set strict to false", problem)
	}
	return nil
}

func (r *run) checkOwnStreams(context.Context) error {
	holders := map[kube.Ref]*entry{}
	for _, e := range r.entries {
		if other := holders[e.stream]; other != nil && r.isWatched(e.stream) {
			return reason.SharedStream.Errorf(e.stream.String(),
				"components %s and %s both go to imagestream %s, where the release controller would test "+
					"only the last: each needs its own stream, so give them different values of destination-imagestream",
				other.component.Name, e.component.Name, e.stream)
		}
		holders[e.stream] = e
	}
	return nil
}

// checkVerdicts refuses a name that would never get its verdict, and hold up the stream.
func (r *run) checkVerdicts(context.Context) error {
	for _, e := range r.missing() {
		if risk := e.name.VerdictRisk(configOf(r.streams[e.stream]).blockingJobs()); risk != "" {
			return reason.BadVersion.Errorf(e.component.Name,
				"the version %s of component %s would never get a verdict in imagestream %s: %s; "+
					"give the job a longer key in the stream's config, or set a release-version such as 0.0.1",
				e.name.Version, e.component.Name, e.stream, risk)
		}
	}
	return nil
}

// checkNamesDiffer compares versions and not whole names, as two timestamps can come to agree.
func (r *run) checkNamesDiffer(context.Context) error {
	if r.Destination != "" {
		return nil // The admission is not at fault, so the timestamps are made to differ.
	}
	holders := map[slot]*entry{}
	for _, e := range r.entries {
		at := slot{e.stream.String(), e.name.Version}
		if other := holders[at]; other != nil {
			return reason.SharedStream.Errorf(e.stream.String(),
				"components %s and %s would share the tag of version %s in imagestream %s: give them "+
					"different destinations or versions in the admission", other.component.Name, e.component.Name, at.name, e.stream)
		}
		holders[at] = e
	}
	return nil
}
