// Package publish tags the images of a Release into the imagestreams that the release controller gates.
//
// It plans everything, checks everything, and only then writes, in a fixed order. Its promises:
//
//   - A rerun adds only what is missing, under the first run's timestamp. A tag whose import failed counts as
//     missing, and gets a new timestamp. So does one that the Release lists, and that has been deleted.
//   - A watched stream is written only by the Release's own run, before the Release has finished, unless Force is set.
//     It takes one component of a Release, and no name that would lose its verdict or share another's.
//   - An automated Release tags only watched streams, and skips a commit that is older than a nightly's.
//   - Success means that each stream was seen to hold the wanted image. A failure lists what was published.
//   - No tag is ever repointed. If a name is taken, the timestamp moves on before the first write; after it, the run
//     fails and names the holder.
package publish

import (
	"context"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// Settings are the admission's choices. The zero value is safe.
type Settings struct {
	Strict            *bool  `json:"strict" help:"Whether a Release is refused a stream that no release controller watches. If not set, an automated one is. A test run never is."`
	Reference         bool   `json:"reference" default:"false" help:"Tag as 'oc tag --reference' does: nothing is imported."`
	CommitCountDigits int    `json:"commitCountDigits" default:"0" help:"Pad the commit count with zeros. 4 gives 0148-g..., which sorts correctly as semver."`
	Older             string `json:"older" default:"skip" enum:",warn,skip,fail" help:"What an automated Release does with a commit older than a nightly's: skip it and succeed, fail, or warn and publish it."`
}

// Job is the publishing of one Release. It needs Release, CI and Registry.
type Job struct {
	Release    *konflux.Release
	Snapshot   string
	Components []snapshot.Component
	Settings   Settings
	// PipelineRun is this run, as namespace/name. It must be the one that the Release names, if that names any.
	PipelineRun string
	// Konflux, if set, is asked how the Release stands now, since the copy in Release may be too old.
	Konflux *kube.Client
	// Destination, if set, replaces every component's imagestream.
	Destination   string
	DryRun, Force bool
	// NeedsProvenance is set if the admission has settings for verify-provenance. The job is then refused without
	// ProvenanceVerdict, the result of that task.
	NeedsProvenance   bool
	ProvenanceVerdict string
	// Secret is the name of the Secret that CI's credential came from, for messages.
	Secret string
	// ImportTimeout is how long to wait for imports; five minutes if zero.
	ImportTimeout time.Duration
	// RetryImports makes new tags, once, for those whose import failed while their registry was down. It is of use only
	// if Registry is patient enough to wait for it.
	RetryImports bool

	CI       *kube.Client
	Registry *registry.Client
	Git      gitsource.Client
	Log      logrus.FieldLogger
	// Now is time.Now if nil.
	Now func() time.Time
}

// A run is a Job under way.
type run struct {
	Job
	start   time.Time
	entries []*entry
	streams map[kube.Ref]*imagestream.Stream
	// answers are git's, by question, or by repository for an outage.
	answers map[string]answer
	skipped []Skip
	// notOwnRun says why this is not the Release's own run. It is nil if it is.
	notOwnRun error
	// takenElsewhere are the names that other streams, or ReleasePayloads, were seen to have.
	takenElsewhere []slot
	// lastTaken is the last name that the log has said is taken.
	lastTaken string
}

// Run publishes the Release. Even with an error, the Outcome lists the tags that are in the streams.
func (j Job) Run(ctx context.Context) (Outcome, error) {
	fields := jobspec.Required{"Release": j.Release != nil, "CI": j.CI != nil, "Registry": j.Registry != nil}
	if err := fields.Check("publish.Job"); err != nil {
		return Outcome{}, err
	}
	j.Log = jobspec.Logger(j.Log)
	if j.Now == nil {
		j.Now = time.Now
	}
	r, err := j.runOnce(ctx)
	if err != nil && j.RetryImports && r.importMetOutage(ctx) {
		j.Log.Infof("The registry had an outage, so the tags are made again once it answers: %v", err)
		var second *run
		second, err = j.runOnce(ctx)
		// A second try that could not read the streams does not know what the first has published.
		if err == nil || len(second.in(written, imported)) > 0 {
			r = second
		}
	}
	if err != nil {
		return r.failure(err)
	}
	return r.success(), nil
}

func (j Job) runOnce(ctx context.Context) (*run, error) {
	r := &run{
		Job: j, start: j.Now().UTC().Truncate(time.Second),
		streams: map[kube.Ref]*imagestream.Stream{}, answers: map[string]answer{},
	}
	return r, runSteps(ctx,
		r.checkSettings, r.checkProvenance, r.readComponents, r.readStreams,
		r.permit, r.checkImages, r.dryRunWrites,
		r.write, r.awaitImports,
	)
}

func runSteps(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}
