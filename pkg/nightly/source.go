package nightly

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/internal/scrub"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/registry"
)

const (
	labelRepository = "org.opencontainers.image.source"
	labelCommit     = "vcs-ref"
	labelRevision   = "org.opencontainers.image.revision"
	// The images of OpenShift's payload have this label, and pass it on to those that are built on them.
	labelPayloadCommit = "io.openshift.build.commit.id"
)

// Source is the commit that an image was built from. Either part is "" if it is not known.
type Source struct{ Repository, Commit string }

// Complete reports whether both parts are known.
func (s Source) Complete() bool { return s.Repository != "" && s.Commit != "" }

// Need is what a caller must know of an image's source. An image's last layer names the source best, but can have
// hundreds of megabytes. A large one is downloaded only if the labels do not meet the need.
type Need int

// The needs. With NeedNothing no layer is read at all.
const (
	NeedNothing Need = iota
	// NeedIfCheap reads the last layer only if it is small.
	NeedIfCheap
	NeedCommit
	needCommitAndRepository
)

// SourceOf reads the commit and the repository that an image says it was built from.
func SourceOf(ctx context.Context, client *registry.Client, ref name.Reference) (source Source, _ error) {
	image, err := client.Inspect(ctx, ref)
	if err == nil {
		source, err = SourceIn(ctx, client, ref.Context(), image, needCommitAndRepository)
	}
	if err != nil {
		return Source{}, fmt.Errorf("reading the commit of %s: %w", ref, err)
	}
	return source, nil
}

// SourceIn chooses the source of an image that has been inspected: that in its last layer, or else that in its labels.
// With an error it still returns what the labels say.
func SourceIn(
	ctx context.Context, client *registry.Client, repo name.Repository, image *registry.Image, need Need,
) (Source, error) {
	if need == NeedNothing || (!hasSmallLastLayer(image) && need.isMetByLabels(image)) {
		return Labelled(image), nil
	}
	sources, err := readSources(ctx, client, repo, image)
	if err != nil {
		return Labelled(image), err
	}
	return sources[0], nil
}

// Labelled returns what an image's labels say of its source.
func Labelled(image *registry.Image) Source {
	labels := image.Labels
	return Source{
		Repository: scrub.Text(labels[labelRepository]),
		Commit:     strings.ToLower(cmp.Or(labels[labelCommit], labels[labelRevision], labels[labelPayloadCommit])),
	}
}

func (n Need) isMetByLabels(image *registry.Image) bool {
	commit := cmp.Or(image.Labels[labelCommit], image.Labels[labelRevision])
	isFull := words.IsCommitID(commit)
	switch n {
	case NeedCommit:
		return isFull
	case needCommitAndRepository:
		// If the labels name two commits, one of them comes from the base image.
		return isFull && cmp.Or(image.Labels[labelRevision], commit) == commit && image.Labels[labelRepository] != ""
	}
	return true
}
