package publish

import (
	"context"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
)

func (r *run) checkSettings(context.Context) error {
	if digits := r.Settings.CommitCountDigits; digits < 0 || digits > 10 {
		return reason.BadSettings.Errorf("tag-image",
			"the setting commitCountDigits is %d, but must be between 0 and 10", digits)
	}
	if older := r.Settings.Older; !slices.Contains([]string{"", olderWarn, olderSkip, olderFail}, older) {
		return reason.BadSettings.Errorf("tag-image", "the setting older is %q, but must be warn, skip or fail", older)
	}
	return nil
}

// checkProvenance takes any verdict, since verify-provenance has stopped the run already if its settings say so.
func (r *run) checkProvenance(context.Context) error {
	if r.NeedsProvenance && r.ProvenanceVerdict == "" {
		return reason.ProvenanceNotChecked.Errorf("",
			"the admission has the section nightshift.verify-provenance, but this Pipeline has not run "+
				"that task: point the admission at nightly-release-tag-verified or its single-pod twin, or remove the section")
	}
	return nil
}

func (r *run) readComponents(context.Context) error {
	if len(r.Components) == 0 {
		return reason.NoComponents.Errorf("",
			"mapped snapshot contains 0 components: "+
				"check that the admission's mapping names a component of the Snapshot")
	}
	for _, component := range r.Components {
		e, err := r.newEntry(component)
		if err != nil {
			return reason.BadMapping.Errorf(component.Name, "component %s: %w", component.Name, err)
		}
		r.entries = append(r.entries, e)
		if secret := component.CredentialsSecret; secret != "" && secret != r.Secret {
			r.Log.Warnf("the mapping of %s names the secret %s, but that field is informational: the Pipeline's param "+
				"ci-cluster-credentials-secret mounted %s", component.Name, secret, r.Secret)
		}
	}
	slices.SortStableFunc(r.entries, func(a, b *entry) int { return strings.Compare(a.component.Name, b.component.Name) })
	return nil
}

func (r *run) readStreams(ctx context.Context) error { return r.readStreamsOf(ctx, r.missing()) }

// readStreamsOf reads the destination of each of some missing entries. It finds the tags that runs of this Release have
// left there, and finds the newest nightlies.
func (r *run) readStreamsOf(ctx context.Context, entries []*entry) error {
	type place struct {
		stream    kube.Ref
		component string
	}
	ofThisRelease := map[place][]imagestream.Tag{}
	// The stream that is written first is read last.
	for _, ref := range slices.Backward(streamsOf(entries)) {
		if err := r.readStream(ctx, ref); err != nil {
			return err
		}
		for _, tag := range r.streams[ref].Tags {
			if origin := nightly.OriginOf(tag.Annotations); origin.Release == kube.RefOf(r.Release).String() {
				at := place{ref, origin.Component}
				ofThisRelease[at] = append(ofThisRelease[at], tag)
			}
		}
	}
	for _, e := range entries {
		if r.findEarlierTag(e, ofThisRelease[place{e.stream, e.component.Name}]); e.state == missing {
			r.avoidDeletedName(e)
			r.findNewest(e)
		}
	}
	return nil
}

func (r *run) readStream(ctx context.Context, ref kube.Ref) error {
	stream, err := imagestream.Get(ctx, r.CI, ref)
	if err == nil {
		r.streams[ref] = stream
	}
	return err
}

// findEarlierTag looks among tags for the entry's own. One whose import failed does not count, but keeps its version.
func (r *run) findEarlierTag(e *entry, tags []imagestream.Tag) {
	knownToHaveFailed := e.replaces
	for _, tag := range tags {
		name, isNightly := nightly.Parse(tag.Name)
		switch {
		case !isNightly || !e.owns(&tag):
			continue
		case name == e.attempted: // This run made it, so a failed import fails this run.
			e.name, e.state = name, written
			return
		case tag.Failure == "":
			e.name, e.state = name, written
			r.Log.Infof("An earlier run of this Release made %s", e.tag())
			return
		case name.Time.After(e.replaces):
			e.name, e.replaces = name, name.Time
		}
	}
	if !e.replaces.Equal(knownToHaveFailed) {
		r.Log.Infof("An earlier run of this Release made %s, but its import failed, so a new tag is made", e.tag())
	}
}

// avoidDeletedName treats a tag that the Release lists, and that has been deleted since, like one whose import failed.
// Under the first run's timestamp it would get its old name back, and with it the results of any job that had run.
func (r *run) avoidDeletedName(e *entry) {
	for _, tag := range OutcomeOf(r.Release).Tags {
		name, isNightly := nightly.Parse(tag.Name)
		isOurs := isNightly && tag.Component == e.component.Name && tag.Imagestream == e.stream.String()
		if isOurs && name.Time.After(e.replaces) && r.streams[e.stream].Find(tag.Name) == nil {
			e.replaces = name.Time
			r.Log.Infof("The Release lists %s, which is not in the stream, so a new name is used", tag)
		}
	}
}
