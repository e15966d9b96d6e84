// Package publish tags the images of a Release into the imagestreams that the release controller gates.
//
// It plans everything, checks everything, and only then writes, in a fixed order. Its promises:
//
//   - A rerun adds only what is missing, under the first run's timestamp. A tag whose import failed counts as
//     missing, and gets a new timestamp.
//   - A Release that has finished is refused a watched stream, unless Force is set.
//   - Success means that each stream was seen to hold the wanted image. A failure lists what was published.
//   - No tag is ever repointed. If a name is taken, the timestamp moves on before the first write; after it, the run
//     fails and names the holder.
//
// Two runs of one Release at the same moment can both publish.
package publish

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/logs"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// Settings are the admission's choices.
type Settings struct {
	Strict            bool `json:"strict" default:"false" help:"Fail on a stream that no release controller watches, and on an automated Release of a commit older than the newest nightly's."`
	Reference         bool `json:"reference" default:"false" help:"Tag as 'oc tag --reference' does: nothing is imported."`
	CommitCountDigits int  `json:"commitCountDigits" default:"0" help:"Pad the commit count with zeros. 4 gives 0148-g..., which sorts correctly as semver."`
}

// Job is the publishing of one Release.
type Job struct {
	Release    *konflux.Release
	Snapshot   string
	Components []snapshot.Component
	Settings   Settings
	// Destination, if set, replaces every component's imagestream.
	Destination   string
	DryRun, Force bool
	// Secret is the name of the Secret that CI's credential came from, for messages.
	Secret string
	// ImportTimeout is how long to wait for imports; five minutes if zero.
	ImportTimeout time.Duration

	CI       *kube.Client
	Registry *registry.Client
	Git      gitsource.Client
	Log      logrus.FieldLogger
	// Now is time.Now if nil.
	Now func() time.Time
}

// Tag is a nightly that a Release has, or in a dry run would have.
type Tag struct {
	Component   string `json:"component"`
	Imagestream string `json:"imagestream"`
	Name        string `json:"tag"`
	Image       string `json:"image"`
}

func (t Tag) String() string { return t.Imagestream + ":" + t.Name }

// Outcome lists a Release's tags. After a failure it has those that were published all the same.
type Outcome struct {
	// Timestamp is the earliest among the tags.
	Timestamp string
	Tags      []Tag
}

// A run is a Job under way.
type run struct {
	Job
	start   time.Time
	entries []*entry
	streams map[kube.Ref]*imagestream.Stream
	// histories are by repository.
	histories map[string]fetched
}

// An entry is one component on its way to a tag.
type entry struct {
	component snapshot.Component
	stream    kube.Ref
	image     string
	origin    nightly.Origin
	name      nightly.Name
	// rival is the newest nightly of this component, if that is of another commit.
	rival rival
	// changelogFlaw says why the release controller's changelog would be missing or wrong.
	changelogFlaw string
	// exists is set once the tag is in the stream, whichever run put it there.
	exists bool
	// redo is set if an earlier run's tag failed to import.
	redo bool
	// failed is set if this tag's import is known to have failed.
	failed bool
}

func (e *entry) tag() Tag {
	return Tag{Component: e.component.Name, Imagestream: e.stream.String(), Name: e.name.String(), Image: e.image}
}

// Run publishes the Release.
func (j Job) Run(ctx context.Context) (Outcome, error) {
	r := &run{Job: j, start: time.Now(), streams: map[kube.Ref]*imagestream.Stream{}, histories: map[string]fetched{}}
	if j.Now != nil {
		r.start = j.Now()
	}
	r.start, r.Log = r.start.UTC().Truncate(time.Second), logs.OrDiscard(j.Log)

	for _, step := range []func(context.Context) error{
		r.readComponents, r.readStreams, r.checkDestinations, r.noteRivals, r.findVersions, r.chooseNames,
		r.checkOrder, r.checkImages, r.rehearseWrites, r.write, r.awaitImports,
	} {
		if err := step(ctx); err != nil {
			return r.failure(err)
		}
	}
	r.report()
	return r.outcome(func(*entry) bool { return true }), nil
}

func (r *run) missing() (entries []*entry) {
	for _, e := range r.entries {
		if !e.exists {
			entries = append(entries, e)
		}
	}
	return entries
}

func (r *run) outcome(include func(*entry) bool) Outcome {
	outcome := Outcome{Tags: []Tag{}}
	for _, e := range r.entries {
		if include(e) {
			outcome.Tags = append(outcome.Tags, e.tag())
			if stamp := e.name.Timestamp(); outcome.Timestamp == "" || stamp < outcome.Timestamp {
				outcome.Timestamp = stamp
			}
		}
	}
	return outcome
}

func (r *run) report() {
	for _, e := range r.entries {
		if e.exists {
			r.Log.Infof("Published %s as %s", e.image, e.tag())
		} else {
			r.Log.Infof("Dry run: would publish %s as %s", e.image, e.tag())
		}
	}
}

func (r *run) failure(err error) (Outcome, error) {
	switch {
	case apierrors.IsUnauthorized(err):
		err = fmt.Errorf("%w: the CI kubeconfig has expired or was revoked, so replace the key kubeconfig of the secret %s", err, r.Secret)
	case apierrors.IsForbidden(err):
		err = fmt.Errorf("%w: RBAC is missing on the CI cluster %s, where the kubeconfig's user needs get on imagestreams and "+
			"create on imagestreamtags (group image.openshift.io) in that namespace", err, r.CI.Server())
	}
	outcome := r.outcome(func(e *entry) bool { return e.exists && !e.failed })
	var published []string
	for _, tag := range outcome.Tags {
		r.Log.Infof("In the stream: %s as %s", tag.Image, tag)
		published = append(published, tag.String())
	}
	if published != nil {
		err = errors.Join(err, fmt.Errorf("published all the same: %s", words.List(published)))
	}
	return outcome, err
}
