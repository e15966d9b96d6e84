package stream

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// State is where a nightly stands.
type State string

// Those in capitals are the controller's verdicts.
const (
	Candidate    State = "candidate"
	Importing    State = "importing"
	ImportFailed State = "import failed"
	Skipped      State = "skipped"
	Verifying    State = "verifying"
	Accepted     State = "Accepted"
	Rejected     State = "Rejected"
	Failed       State = "Failed"
	Unknown      State = "unknown"
)

// Nightly is one tag of a stream.
type Nightly struct {
	Tag   string `json:"tag"`
	State State  `json:"state"`
	// Detail is the reason for the state, if there is one to give.
	Detail    string `json:"detail,omitempty"`
	SkippedBy string `json:"skippedBy,omitempty"`
	// ImportError is the server's part of Detail, if the state is ImportFailed.
	ImportError string `json:"-"`
	// Ignored is set if the tag can get no verdict, so that its state stays Unknown. It was adopted under another name
	// or imagestream, or the ReleasePayload of its name belongs to another imagestream.
	Ignored bool   `json:"ignored,omitempty"`
	Image   string `json:"image"`
	// Commit is the full id if the tag is annotated with it, and otherwise what the name has of it.
	Commit string `json:"commit,omitempty"`
	// Time is the name's. If the name has none, or one that lies ahead of the server's, it is the server's.
	Time    time.Time `json:"time,omitzero"`
	Arrived time.Time `json:"arrived,omitzero"`
	Adopted time.Time `json:"adopted,omitzero"`
	// Judged is when its verdict last changed, as far as its ReleasePayload tells. The controller's API does not.
	Judged time.Time `json:"-"`
	// Jobs is set only by Source.Jobs.
	Jobs []Job `json:"jobs,omitempty"`

	Annotations map[string]string `json:"-"`
	payload     *payload
	byHand      bool
}

// newNightly fills in all but the state.
func newNightly(tag imagestream.Tag) Nightly {
	n := Nightly{Tag: tag.Name, Image: tag.Image, Annotations: tag.Annotations, Arrived: tag.Arrived}
	build := n.Age()
	n.Adopted, n.Commit = build.Adopted, build.Commit
	n.Time = cmp.Or(build.Named, n.Arrived, n.Adopted)
	if n.Commit == "" {
		n.Commit = order.CommitInName(n.Tag)
	}
	return n
}

// fromTag leaves the state of an adopted tag Unknown, as the tag alone cannot tell it. Not even its phase can: the
// controller may copy an early verdict there, and never correct it.
func fromTag(tag imagestream.Tag) Nightly {
	n := newNightly(tag)
	n.SkippedBy = tag.Annotations[releasecontroller.SkippedKey]
	isAdopted := tag.Annotations[releasecontroller.PhaseKey] != "" || tag.Annotations[releasecontroller.SourceKey] != ""
	switch {
	case isAdopted && !tag.HasImage && tag.Failure == "" && !tag.Reference:
		n.State, n.Detail = Importing, "the release controller has adopted it, but it has no image to test"
	case isAdopted:
		n.State, n.Detail = Unknown, "its verdict could not be read"
	case n.SkippedBy != "":
		n.State = Skipped
	case tag.Failure != "":
		n.State, n.Detail, n.ImportError = ImportFailed, tag.Failure, tag.ImportError
	case tag.Arrived.IsZero():
		n.State = Importing
	default:
		n.State = Candidate
	}
	return n
}

// Age has the commit and the times that say whether the nightly is older than another.
func (n *Nightly) Age() order.Build { return order.Of(n.Tag, n.Annotations, n.Arrived) }

// Digest returns that of the nightly's image, or "" if its tag does not name one.
func (n *Nightly) Digest() string { return digestPattern.FindString(n.Image) }

// Source returns the commit that a nightly was built from, by its tag's annotations or else by its image.
func (n *Nightly) Source(ctx context.Context, images *registry.Client) (nightly.Source, error) {
	if source := nightly.OriginOf(n.Annotations).Source(); source.Complete() {
		return source, nil
	}
	ref, err := registry.ParseReference(n.Image)
	if err != nil {
		return nightly.Source{}, err
	}
	return nightly.SourceOf(ctx, images, ref)
}

// Promotions returns the names of the Konflux Releases that the tag is marked with, sorted. Only the CI cluster shows
// those marks.
func (n *Nightly) Promotions() (releases []string) {
	for key, release := range n.Annotations {
		if strings.HasPrefix(key, releasecontroller.PromotedPrefix) && release != "" {
			releases = append(releases, release)
		}
	}
	slices.Sort(releases)
	return releases
}

// IsOf reports whether one of a Snapshot's components has this nightly's digest. If the tag names a component, it must
// be that one.
func (n *Nightly) IsOf(components []snapshot.Component) bool {
	name, digest := nightly.OriginOf(n.Annotations).Component, n.Digest()
	return digest != "" && slices.ContainsFunc(components, func(c snapshot.Component) bool {
		return (name == "" || name == c.Name) && strings.HasSuffix(c.ContainerImage, "@"+digest)
	})
}
