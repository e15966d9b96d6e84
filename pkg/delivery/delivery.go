// Package delivery answers "is my fix in?": how far a pull request, an issue or a commit has come on its way from a
// branch to an Accepted nightly. It fetches the repository's commits once, and asks no forge.
package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
)

// Tracker follows changes into a stream.
type Tracker struct {
	Git gitsource.Client
	// Repository is the URL of the one from which the nightlies are built. RepositoryOf finds it.
	Repository string
	// Branch is the one from which they are built; the repository's default branch if "".
	Branch string
	// Registry, unless it is nil, gives the commit of a nightly whose tag does not, and of an image that a cluster runs.
	Registry *registry.Client
	// Clusters are those that the report should cover too.
	Clusters []Deployment
}

// Track says where the changes that a name means stand in a stream. That a change is not in, or that this cannot be
// known, is no error: see the report's Err. commits are any others, by full id, that the report will be asked about.
func (t Tracker) Track(
	ctx context.Context, nightlies *stream.Stream, name lineage.Name, commits ...string,
) (*Report, error) {
	fields := jobspec.Required{"Repository": t.Repository != ""}
	if err := fields.Check("delivery.Tracker"); err != nil {
		return nil, err
	}
	// A commit that is still in review is on no branch.
	commits = slices.Concat(commits, []string{name.Commit})
	operators := t.identifyOperators(ctx, nightlies)
	for _, o := range operators {
		commits = append(commits, o.commit)
	}
	s, err := t.survey(ctx, nightlies, commits)
	if err != nil {
		return nil, err
	}
	report := &Report{
		Name: name.String(), Changes: []Change{}, Unseen: slices.Concat(nightlies.Unseen, s.unseen()),
	}
	if s.newestAccepted != nil {
		report.NewestAccepted = s.newestAccepted.Tag
	}
	changes, err := s.graph.Find(name)
	switch {
	case errors.Is(err, gitsource.ErrUnknownCommit):
		report.Stage = Unknown
		report.Detail = "the repository has no such commit, or several that begin so: check the id, or give all of it"
	case errors.Is(err, lineage.ErrNotMerged):
		report.Stage, report.Detail = s.whyNotFound(name)
	case err != nil:
		return nil, err
	default:
		report.add(s, changes)
	}
	for _, status := range t.Clusters {
		report.Clusters = append(report.Clusters, report.judgeCluster(s.graph, status, operators[status.Running]))
	}
	return report, nil
}

// whyNotFound explains a pull request or an issue that no merge names.
func (s *survey) whyNotFound(name lineage.Name) (Stage, string) {
	if newest := s.newestWithCommit(); newest != nil && !newest.inGraph {
		return Unknown, fmt.Sprintf("no merge names it, but the repository lacks the commit of %s too: "+
			"fetch it, or name the one from which the nightlies are built", newest.Tag)
	}
	if name.Issue != "" {
		return NotMerged, "no merged pull request gives that key as its issue in its title"
	}
	return NotMerged, "no merge on any branch has that number; if it was merged by rebase, name its last commit"
}
