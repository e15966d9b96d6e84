package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/stream"
)

// ErrMustStay matches the refusal of a tag that was named, but may not be deleted.
var ErrMustStay = errors.New("cannot be pruned")

// An import has hung once it has taken longer than tag-image waits for it.
const hungAfter = 5 * time.Minute

func (j Job) read(ctx context.Context) (*stream.Stream, error) {
	if err := (jobspec.Required{"Source.CI": j.Source.CI != nil}).Check("prune.Job"); err != nil {
		return nil, err
	}
	if j.OlderThan <= 0 {
		return nil, fmt.Errorf("the age at which tags are pruned is %s, but must be above zero", j.OlderThan)
	}
	found, err := j.Source.ReadTags(ctx)
	if err != nil {
		return nil, err
	}
	if err := found.CheckComponent(); err != nil && j.Source.Component != "" {
		return nil, err
	}
	return found, found.CheckExists()
}

// resolveTags returns the tags that j.Tags name. One that is not there is no failure, as a second run finds the same.
func (j Job) resolveTags(found *stream.Stream) (tags []string, _ error) {
	for _, name := range j.Tags {
		tag, err := found.Resolve(name)
		if errors.Is(err, stream.ErrNoNightly) {
			j.Log.Warn(err)
		} else if err != nil {
			return nil, err
		}
		tags = append(tags, cmp.Or(tag, name))
	}
	return tags, nil
}

// choose returns the tags that are due, oldest first. A named tag that must stay is an error.
func (j Job) choose(found *stream.Stream) ([]Tag, error) {
	var due []Tag
	for _, n := range found.Nightlies {
		named := slices.Contains(j.Tags, n.Tag)
		if len(j.Tags) > 0 && !named {
			continue
		}
		reason := j.whyItStays(found, &n, named)
		if reason == "" {
			due = append(due, Tag{Name: n.Tag, State: n.State, Since: since(found, &n)})
		} else if named {
			return nil, fmt.Errorf("%s %w, so nothing was deleted: %s", n.Tag, ErrMustStay, reason)
		}
	}
	slices.SortFunc(due, func(a, b Tag) int { return cmp.Or(a.Since.Compare(b.Since), strings.Compare(a.Name, b.Name)) })
	return due, nil
}

// whyItStays returns "" for a tag that is due.
func (j Job) whyItStays(found *stream.Stream, n *stream.Nightly, named bool) string {
	_, kept := n.Annotations[releasecontroller.KeepKey]
	switch {
	case kept:
		return "it is marked " + releasecontroller.KeepKey
	case !found.MatchesComponent(n):
		return "it is not of the component " + j.Source.Component
	case n.State == stream.Unknown || (!n.Adopted.IsZero() && n.State != stream.Importing):
		return "the release controller has adopted it, and removes it in its own time"
	case n.State == stream.Skipped:
		return j.whyTooYoung(found, n)
	case found.Imagestream.Find(n.Tag).HasImage:
		return "the stream holds an image under its name, so the release controller may adopt it at any moment"
	case n.State == stream.Importing && named && j.hasHung(n):
		return ""
	case n.State == stream.Importing:
		return fmt.Sprintf("its import began less than %s ago, and may still land", hungAfter)
	}
	// The import has failed. Nothing else shows that such a tag is ours, and not one of some other kind of stream.
	if _, isNightly := nightly.Parse(n.Tag); !isNightly {
		return "it does not have the name of a nightly"
	}
	return j.whyTooYoung(found, n)
}

func (j Job) whyTooYoung(found *stream.Stream, n *stream.Nightly) string {
	now, at := j.Now(), since(found, n)
	name, isNightly := nightly.Parse(n.Tag)
	switch {
	case isNightly && !name.Time.Before(now.Truncate(time.Second)):
		return "the time in its name has not passed yet, so a new nightly could be given the same name"
	case at.IsZero():
		return "its age is unknown"
	case now.Sub(at) <= j.OlderThan:
		return fmt.Sprintf("its state is %s, and it is not older than %s", n.State, j.OlderThan)
	}
	return ""
}

// since prefers the server's times. A rerun gives a new tag the first run's timestamp, so a name can look too old.
func since(found *stream.Stream, n *stream.Nightly) time.Time {
	return cmp.Or(n.Arrived, found.Imagestream.Find(n.Tag).FailedAt, n.Time).UTC()
}

// hasHung goes by the name, since the server gives no time to an import that has not ended. A tag whose name has no
// time that can be true counts as hung, or it could hold up the rest for ever.
func (j Job) hasHung(n *stream.Nightly) bool { return j.Now().Sub(n.Time) > hungAfter }

// warnOfWhatStays warns of what this run will not fix.
func (j Job) warnOfWhatStays(found *stream.Stream, due []Tag) {
	if found.Imagestream.Full() {
		// Its imports are waiting for room, and have not hung.
		if len(due) == 0 {
			j.Log.Warnf("imagestream %s is full, yet no tag is due: give a shorter age, "+
				"as in %s --older-than %s", found.Imagestream, found.Command("prune", ""), j.OlderThan/2)
		}
		return
	}
	var waiting []string
	for _, n := range slices.Backward(found.In(stream.Importing)) {
		if j.hasHung(n) && !slices.Contains(j.Tags, n.Tag) {
			waiting = append(waiting, n.Tag)
		}
	}
	if len(waiting) > 0 {
		j.Log.Warnf("still waiting for an import: %s. An import that has hung holds up the later ones, "+
			"and is deleted only if it is named: %s", words.List(waiting), found.Command("prune", waiting[0]))
	}
}
