package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
)

// Report is what there is to know of one nightly.
type Report struct {
	*Nightly
	// TaggedBy is the version of the nightshift that made the tag, if the tag says.
	TaggedBy string `json:"taggedBy,omitempty"`
	// LastAccepted and Changelog are given for a rejected nightly: what went in since the last good one.
	LastAccepted string               `json:"lastAccepted,omitempty"`
	Changelog    *changelog.Changelog `json:"changelog,omitempty"`
	// Unseen says what could not be read.
	Unseen []string `json:"unseen,omitempty"`
}

// Reporter gathers reports.
type Reporter struct {
	Source Source
	// Registry gives the commit of a nightly whose tag does not.
	Registry *registry.Client
	Git      gitsource.Client
	// Storage is where the logs of Prow's jobs are; ProwStorage if "".
	Storage string
	// InstallStep is the step of ci-operator that installs the operator; DefaultInstallStep if "".
	InstallStep string
	// InstallPhrase is what that step logs when it is given a nightly; DefaultInstallPhrase if "". A digest that
	// follows on the same line must be the nightly's.
	InstallPhrase string
}

// Report gives a nightly's jobs. For a rejected one it adds whether each failed job really tested it, and the pull
// requests since the last Accepted one. What cannot be read is no error, but is listed in Unseen.
func (r Reporter) Report(ctx context.Context, stream *Stream, n *Nightly) (*Report, error) {
	if err := (jobspec.Required{"Registry": r.Registry != nil}).Check("stream.Reporter"); err != nil {
		return nil, err
	}
	report := &Report{Nightly: n, TaggedBy: nightly.OriginOf(n.Annotations).Version}
	if err := r.Source.Jobs(ctx, stream, n); err != nil {
		report.Unseen = append(slices.Clone(stream.Unseen), err.Error())
	}
	if n.State != Rejected {
		return report, ctx.Err()
	}
	n.checkTested(ctx, r.Source.Network, installLogs{
		storage: cmp.Or(r.Storage, ProwStorage),
		step:    cmp.Or(r.InstallStep, DefaultInstallStep),
		phrase:  cmp.Or(r.InstallPhrase, DefaultInstallPhrase),
	})
	base, changes, err := r.ChangesSinceAccepted(ctx, stream, n)
	if err != nil {
		report.Unseen = append(report.Unseen, err.Error())
	} else {
		report.LastAccepted, report.Changelog = base.Tag, changes
	}
	return report, ctx.Err()
}

// ChangesSinceAccepted returns the newest Accepted nightly before n, and what has gone in between the two.
func (r Reporter) ChangesSinceAccepted(
	ctx context.Context, stream *Stream, n *Nightly,
) (base *Nightly, changes *changelog.Changelog, err error) {
	base = stream.AcceptedBefore(n)
	if base == nil {
		return nil, nil, errors.New("no older nightly is Accepted, so there is nothing to compare it with")
	}
	changes, err = r.changesBetween(ctx, base, n)
	if err != nil {
		return nil, nil, fmt.Errorf("the commits since %s are unknown: %w", base.Tag, err)
	}
	return base, changes, nil
}

func (r Reporter) changesBetween(ctx context.Context, older, newer *Nightly) (*changelog.Changelog, error) {
	from, err := older.Source(ctx, r.Registry)
	if err != nil {
		return nil, err
	}
	to, err := newer.Source(ctx, r.Registry)
	if err != nil {
		return nil, err
	}
	return changelog.Between(ctx, r.Git, cmp.Or(to.Repository, from.Repository), from.Commit, to.Commit)
}
