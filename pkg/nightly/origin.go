package nightly

import (
	"maps"

	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/internal/scrub"
)

// The annotations on a nightly's tag. Later releases must go on reading them.
const (
	prefix        = "nightshift.hypershift.openshift.io/"
	keyRelease    = prefix + "release"
	keyReleaseUID = prefix + "release-uid"
	keyComponent  = prefix + "component"
	keyRepository = prefix + "repository"
	keyRevision   = prefix + "revision"
	keyManual     = prefix + "manual"
	keyOutOfOrder = prefix + "out-of-order"
	keyVersion    = prefix + "version"
)

// Origin says where a nightly came from. It is kept in the tag's annotations.
type Origin struct {
	// Release is "namespace/name". Its UID tells it from another that had the same name.
	Release, ReleaseUID  string
	Snapshot, Component  string
	Repository, Revision string
	// Manual is set if a person made the Release, so that the commit may be old or not merged.
	Manual bool
	// OutOfOrder is set if the tag was made although its commit is, or may be, older than an earlier nightly's.
	OutOfOrder bool
	// Version is that of the nightshift that made the tag.
	Version string
}

// OriginOf reads a tag's annotations. What they do not say is empty.
func OriginOf(annotations map[string]string) Origin {
	return Origin{
		Release: annotations[keyRelease], ReleaseUID: annotations[keyReleaseUID],
		Snapshot: annotations[releasecontroller.SnapshotKey], Component: annotations[keyComponent],
		Repository: scrub.Text(annotations[keyRepository]), Revision: annotations[keyRevision],
		Manual: annotations[keyManual] == "true", OutOfOrder: annotations[keyOutOfOrder] == "true",
		Version: annotations[keyVersion],
	}
}

// Source returns the commit that the annotations name.
func (o Origin) Source() Source { return Source{Repository: o.Repository, Commit: o.Revision} }

// Annotations returns the annotations from which OriginOf reads this origin. Empty fields are left out.
func (o Origin) Annotations() map[string]string {
	annotations := map[string]string{
		keyRelease: o.Release, keyReleaseUID: o.ReleaseUID, releasecontroller.SnapshotKey: o.Snapshot,
		keyComponent: o.Component, keyRepository: o.Repository, keyRevision: o.Revision, keyVersion: o.Version,
	}
	if o.Manual {
		annotations[keyManual] = "true"
	}
	if o.OutOfOrder {
		annotations[keyOutOfOrder] = "true"
	}
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	return annotations
}
