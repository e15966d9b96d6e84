// Package parallel works through a list, several items at a time.
package parallel

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Each calls do for every item, with at most limit calls under way, and returns the errors in the order of the items.
func Each[T any](items []T, limit int, do func(T) error) (failures []error) {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(max(limit, 1))
	for i, item := range items {
		group.Go(func() error {
			errs[i] = do(item)
			return nil
		})
	}
	_ = group.Wait()
	return slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}

// UntilFailure is Each for work that is of no use after a failure. The first failure ends the context of the other
// calls, and is the one that it returns.
func UntilFailure[T any](ctx context.Context, items []T, limit int, do func(context.Context, T) error) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(max(limit, 1))
	for _, item := range items {
		group.Go(func() error { return do(working, item) })
	}
	return group.Wait()
}

// Summary joins the first few errors, and counts the rest. It is nil if there are none.
func Summary(failures []error) error {
	const most = 3
	if len(failures) > most {
		failures = append(slices.Clone(failures[:most]), fmt.Errorf("and %d more", len(failures)-most))
	}
	return errors.Join(failures...)
}
