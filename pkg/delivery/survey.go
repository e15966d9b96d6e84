package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
)

// A survey is the nightlies of a stream, placed in their repository's history.
type survey struct {
	graph *lineage.Graph
	// branch is the commit at its tip.
	branch string
	// builds are in the order of their arrival, which need not be that of their commits.
	builds []*build
	// newestAccepted is nil if there is none, or if verdictErr says why it is not known.
	newestAccepted *build
	verdictErr     error
	// fromCluster is false if only the controller was asked, which shows no candidate and no promotion.
	fromCluster bool
}

// A build is a nightly that can be pulled.
type build struct {
	*stream.Nightly
	// commit is "" if neither the tag nor the image gives it.
	commit  string
	inGraph bool
}

func (t Tracker) survey(ctx context.Context, nightlies *stream.Stream, commits []string) (*survey, error) {
	s := &survey{builds: buildsOf(nightlies), fromCluster: nightlies.Imagestream != nil}
	accepted, err := nightlies.Accepted(stream.Latest)
	if errors.Is(err, stream.ErrWhichComponent) {
		return nil, err
	}
	if !errors.Is(err, stream.ErrNoneAccepted) {
		s.verdictErr = err
	}
	t.readImages(ctx, s.builds)
	for _, b := range s.builds {
		commits = append(commits, b.commit)
	}
	s.graph, err = lineage.Fetch(ctx, t.Git, t.Repository, commits...)
	if err != nil {
		return nil, err
	}
	for _, b := range s.builds {
		if id, err := s.graph.Resolve(b.commit); err == nil {
			b.commit, b.inGraph = id, true
		}
		if b.Nightly == accepted {
			s.newestAccepted = b
		}
	}
	s.branch, err = tipOf(s.graph, t.Branch)
	return s, err
}

func buildsOf(nightlies *stream.Stream) (builds []*build) {
	for i := range slices.Backward(nightlies.Nightlies) {
		if n := &nightlies.Nightlies[i]; nightlies.MatchesComponent(n) && n.State != stream.ImportFailed {
			builds = append(builds, &build{Nightly: n, commit: n.Commit})
		}
	}
	return builds
}

// readImages finds the commits that no tag gives. The name of a git tag's build has none.
func (t Tracker) readImages(ctx context.Context, builds []*build) {
	parallel.Each(builds, registry.Parallelism, func(b *build) error {
		if b.commit == "" && t.Registry != nil {
			source, _ := b.Source(ctx, t.Registry) // The report lists each nightly whose commit stays unknown.
			b.commit = source.Commit
		}
		return nil
	})
}

// tipOf prefers what a checkout has fetched: its own branch may be behind, and its HEAD may be anyone's work.
func tipOf(graph *lineage.Graph, branch string) (id string, err error) {
	revisions := []string{"origin/HEAD", "origin/main", "HEAD"}
	if branch != "" {
		revisions = []string{"origin/" + branch, branch}
	}
	for _, revision := range revisions {
		if id, err = graph.Resolve(revision); err == nil {
			return id, nil
		}
	}
	return "", fmt.Errorf("finding the branch from which the nightlies are built: %w", err)
}

func (s *survey) newestWithCommit() *build {
	for _, b := range slices.Backward(s.builds) {
		if b.commit != "" {
			return b
		}
	}
	return nil
}

func (s *survey) unseen() (unseen []string) {
	var tags []string
	for _, b := range slices.Backward(s.builds) {
		if !b.inGraph {
			tags = append(tags, b.Tag)
		}
	}
	if len(tags) > 0 {
		unseen = append(unseen, "these nightlies were passed over, as they name no commit that the repository has: "+
			words.List(tags))
	}
	return unseen
}

// RepositoryOf returns the repository of the newest nightly whose tag names one. If no tag does, it reads the newest
// image. An error matches changelog.ErrRepository or stream.ErrWhichComponent.
func RepositoryOf(ctx context.Context, nightlies *stream.Stream, images *registry.Client) (string, error) {
	if err := nightlies.CheckComponent(); err != nil {
		return "", err
	}
	builds := buildsOf(nightlies)
	if len(builds) == 0 {
		return "", fmt.Errorf("%w, as the stream has no nightly", changelog.ErrRepository)
	}
	for _, b := range slices.Backward(builds) {
		if repository := nightly.OriginOf(b.Annotations).Repository; repository != "" {
			return repository, nil
		}
	}
	source, err := builds[len(builds)-1].Source(ctx, images)
	if err != nil {
		return "", fmt.Errorf("%w: %w", changelog.ErrRepository, err)
	}
	return source.Repository, nil
}
