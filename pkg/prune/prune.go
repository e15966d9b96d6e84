// Package prune deletes the tags that the release controller leaves behind, so that the stream never fills up.
//
// It deletes old skipped tags and old failed imports, and a hung import if that is named. Its promises:
//
//   - It deletes nothing that is marked keep, and no adopted tag but a hung import, which has no image to test.
//   - It stops now and then while an import is waiting, since any write to the stream makes that start again.
//   - It reads each tag again just before the delete, and leaves one that has changed in any way.
//   - It deletes the oldest first and keeps no state, so it can be stopped at any point and run again.
package prune

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/stream"
)

// DefaultAge is well past the seven days for which Konflux keeps a Release, so no rerun can bring a pruned tag back.
const DefaultAge = 30 * 24 * time.Hour

// Job is one pruning of a stream.
type Job struct {
	// Source needs CI and Imagestream. With Component, the other components' tags stay.
	Source stream.Source
	// OlderThan is how long a skipped tag or a failed import stays. It must be above zero.
	OlderThan time.Duration
	// Tags, if any, are the only ones to delete, by any name that stream.Resolve takes. Each must be a hung import, or
	// a tag that is due anyway.
	Tags   []string
	DryRun bool
	// Confirm, if set, is shown the tags before the first is deleted. An error from it ends the run.
	Confirm func([]Tag) error
	Log     logrus.FieldLogger
	// Now is time.Now if nil.
	Now func() time.Time
}

// Tag is one that is due to be deleted.
type Tag struct {
	Name  string       `json:"tag"`
	State stream.State `json:"state"`
	// Since is when it arrived or its import failed. If the server gave neither time, it is the one in the name.
	Since time.Time `json:"since,omitzero"`
}

// Outcome says what became of the tags that were due. Each list is oldest first.
type Outcome struct {
	Due []Tag `json:"due"`
	// Deleted is empty after a dry run.
	Deleted []string `json:"deleted"`
	// Changed were left alone, since they changed after the stream was read.
	Changed []string `json:"changed,omitempty"`
	// Remaining is how many tags the stream has left.
	Remaining int `json:"remaining"`
}

// Run deletes the tags that are due. Even with an error, the Outcome lists those that it deleted.
func (j Job) Run(ctx context.Context) (Outcome, error) {
	j.Log = jobspec.Logger(j.Log)
	if j.Now == nil {
		j.Now = time.Now
	}
	outcome := Outcome{Due: []Tag{}, Deleted: []string{}}
	found, err := j.read(ctx)
	if err != nil {
		return outcome, err
	}
	outcome.Remaining = len(found.Nightlies)
	if j.Tags, err = j.resolveTags(found); err != nil {
		return outcome, err
	}
	due, err := j.choose(found)
	if err != nil {
		return outcome, err
	}
	j.warnOfWhatStays(found, due)
	if len(due) == 0 {
		return outcome, nil
	}
	outcome.Due = due
	if j.DryRun {
		j.tellDryRun(ctx, due)
		return outcome, nil
	}
	if j.Confirm != nil {
		if err := j.Confirm(due); err != nil {
			return outcome, err
		}
	}
	err = j.deleteDue(ctx, found.Imagestream, &outcome)
	return outcome, err
}

func (j Job) deleteDue(ctx context.Context, seen *imagestream.Stream, outcome *Outcome) error {
	waitedFor := map[string]bool{}
	atOnce := max(deletesAtOnce, len(outcome.Due)/mostLooks)
	for i, tag := range outcome.Due {
		if i > 0 && i%atOnce == 0 {
			if err := j.yieldToImports(ctx, waitedFor); err != nil {
				return err
			}
		}
		err := imagestream.Delete(ctx, j.Source.CI, seen.Ref, *seen.Find(tag.Name))
		switch {
		case errors.Is(err, imagestream.ErrChanged):
			j.Log.Warnf("%s has changed since the stream was read, so it stays", tag.Name)
			outcome.Changed = append(outcome.Changed, tag.Name)
		case apierrors.IsForbidden(err):
			return fmt.Errorf("%w: pruning needs the rule %s", err, j.permission().Rule())
		case err != nil:
			return err
		default:
			j.Log.Infof("Deleted %s (%s)", tag.Name, tag.State)
			outcome.Deleted = append(outcome.Deleted, tag.Name)
			outcome.Remaining--
		}
	}
	return nil
}

// tellDryRun sends no delete, not even one that the server is asked to discard.
func (j Job) tellDryRun(ctx context.Context, due []Tag) {
	for _, tag := range due {
		j.Log.Infof("Dry run: would delete %s (%s)", tag.Name, tag.State)
	}
	if allowed, err := j.Source.CI.Can(ctx, j.permission()); err == nil && !allowed {
		j.Log.Warnf("this account could not delete them: pruning needs the rule %s", j.permission().Rule())
	}
}

func (j Job) permission() kube.Permission {
	return kube.Permission{
		Verb: "delete", Group: "image.openshift.io", Resource: "imagestreamtags", Namespace: j.Source.Imagestream.Namespace,
	}
}
