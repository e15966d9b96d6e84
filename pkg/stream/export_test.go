package stream

import (
	"context"

	"github.com/nightshift/nightshift/pkg/network"
)

// CheckJobsTested lets a test ask about jobs that no stand-in would list.
func CheckJobsTested(ctx context.Context, n *Nightly, storage string) {
	n.checkTested(ctx, network.Policy{}, installLogs{storage, DefaultInstallStep, DefaultInstallPhrase})
}
