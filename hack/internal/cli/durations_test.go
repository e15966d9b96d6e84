package cli_test

import "testing"

func TestNoDurationIsNegative(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"doctor --sample --stale-after=-1h", "status --sample --request-timeout=-1s", "prune --older-than=-720h",
	} {
		nightshift(t, "", line).Failed(t, 2, "a duration cannot be negative")
	}
}
