package cisecret

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// discard revokes new tokens that were never stored. One that it misses is known to nobody, and goes with the next run.
func discard(ctx context.Context, issuers []*issuer) {
	_ = parallel.Each(issuers, rollout.AtOnce, func(i *issuer) error {
		if i.made == nil {
			return nil
		}
		return i.made.revoke(ctx)
	})
}

// revokeOlder asks for the Releases only now. One that starts later mounts the new tokens.
func (r Renewal) revokeOlder(ctx context.Context, all []Renewed) error {
	if !slices.ContainsFunc(all, func(done Renewed) bool { return done.Left > 0 }) {
		return nil
	}
	running, err := r.Running(ctx)
	if err != nil {
		return fmt.Errorf("%w, as a Release may be using them: %w", ErrLeft, err)
	}
	if len(running) > 0 {
		return network.Unavailable(fmt.Errorf("%w, as Release %s may be using them: run this again when that has finished",
			ErrLeft, words.List(running)))
	}
	var failures []error
	for i := range all {
		failures = append(failures, r.revoke(ctx, &all[i]))
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("%w: %w", ErrLeft, err)
	}
	return nil
}

// revoke reads the Secret once more, in case someone has put an earlier token back.
func (r Renewal) revoke(ctx context.Context, done *Renewed) error {
	if done.Left == 0 {
		return nil
	}
	stored, err := account.Read(ctx, r.Konflux, done.secret)
	if err != nil {
		return err
	}
	inUse := tokensIn(stored)
	due := slices.DeleteFunc(done.older, func(a anchor) bool {
		return slices.ContainsFunc(inUse, func(t token) bool { return t.boundUID == a.UID })
	})
	failures := parallel.Each(due, rollout.AtOnce, func(a anchor) error { return a.revoke(ctx) })
	done.Revoked, done.Left = len(due)-len(failures), len(failures)
	return parallel.Summary(failures)
}
