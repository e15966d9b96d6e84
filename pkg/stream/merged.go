package stream

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// ErrNotMerged matches the refusal of a nightly whose commit is not known to be merged.
var ErrNotMerged = reason.NotMerged.Sentinel("only merged code is promoted or rolled out")

// MergeCheck asks git whether a nightly's commit was merged. The zero value asks anonymously.
type MergeCheck struct {
	Git gitsource.Client
	// Branch is the one that commits are merged to; the repository's default if "". A git tag always counts.
	Branch string
	// Components and then Registry, if set, give the commit of a nightly whose tag does not.
	Components []snapshot.Component
	Registry   *registry.Client
	// Konflux, if set, is asked for a nightly's Snapshot, which shows whether it is of a pull request. Snapshot has the
	// tenant's namespace, and the name to use for a tag that gives none.
	Konflux  *kube.Client
	Snapshot kube.Ref
	// Log is told of each nightly that Latest passes over.
	Log logrus.FieldLogger
}

// checkMerged also reports whether a nightly that it refuses may be of a push to another branch.
func (s *Stream) checkMerged(ctx context.Context, n *Nightly, check MergeCheck) (mayBePush bool, _ error) {
	built, err := check.sourceOf(ctx, n)
	if err != nil {
		return false, err
	}
	if !built.Complete() {
		return false, fmt.Errorf("%s does not say which commit it is of, and %w", n.Tag, ErrNotMerged)
	}
	home, err := s.homeOf(ctx, n, built, check)
	if err != nil {
		return false, err
	}
	if home == "" {
		return false, fmt.Errorf("%s may be of a fork: no automated nightly or Snapshot shows that %s is the "+
			"component's own repository, and %w", n.Tag, gitsource.Canonical(built.Repository), ErrNotMerged)
	}
	merged, err := check.Git.IsMerged(ctx, home, built.Commit, check.Branch)
	if err != nil || merged {
		return false, err
	}
	home = gitsource.Canonical(home)
	mayBePush = !nightly.OriginOf(n.Annotations).Manual && home == gitsource.Canonical(built.Repository)
	return mayBePush, fmt.Errorf("%s is of commit %.10s, which is neither on %s of %s nor on a git tag, and %w",
		n.Tag, built.Commit, cmp.Or(check.Branch, "the default branch"), home, ErrNotMerged)
}

func (c MergeCheck) sourceOf(ctx context.Context, n *Nightly) (nightly.Source, error) {
	if source := nightly.OriginOf(n.Annotations).Source(); source.Complete() {
		return source, nil
	}
	for _, component := range c.Components {
		if git, err := component.Commit(); err == nil && n.IsOf([]snapshot.Component{component}) {
			return nightly.Source{Repository: git.URL, Commit: git.Revision}, nil
		}
	}
	if c.Registry == nil {
		return nightly.Source{}, nil
	}
	return n.Source(ctx, c.Registry)
}
