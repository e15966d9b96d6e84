package cli_test

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestNoDurationIsNegative(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"doctor --sample --stale-after=-1h", "status --sample --request-timeout=-1s", "prune --older-than=-720h",
	} {
		outcome := nightshift(t, "", line)
		tasktest.Equal(t, outcome.Code, 2)
		tasktest.Contains(t, outcome.Log, "a duration cannot be negative")
	}
}
