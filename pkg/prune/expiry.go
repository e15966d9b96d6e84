package prune

import (
	"context"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/kube"
)

// RecordExpiry notes when the job's credential expires, for doctor and the watcher to announce. secret is the one that
// holds it, on the Konflux cluster.
func (j Job) RecordExpiry(ctx context.Context, konflux *kube.Client, secret kube.Ref) error {
	return account.RecordPrunerExpiry(ctx, konflux, secret, j.Source.CI.Expires())
}
