package promote

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestNamesAreTheControllers(t *testing.T) {
	t.Parallel()
	tasktest.Equal(t, releaseName("0.0.1-0.nightly-2026-10-02-174500", "prod", "snap-1"),
		"0.0.1-0.nightly-2026-10-02-174500-konflux-prod-s8x0r52")
	tasktest.Equal(t, releaseName("0.1.81-221-gd65147958e.nightly-2026-08-22-224809", "prod", "hypershift-operator-hl6ld"),
		"0.1.81-221-gd65147958e.nightly-2026-08-22-22480-pykr2tb-6s06npk")
}

func TestANameIsCutOnlyIfItIsTooLong(t *testing.T) {
	t.Parallel()
	const tag = "0.0.1-0.nightly-2026-10-02-174500"
	fits := releaseName(tag, "thirteen-long", "snap-1")
	tasktest.Equal(t, len(fits), 63)
	tasktest.Contains(t, fits, "-konflux-thirteen-long-")

	cut := releaseName(tag, "fourteen-chars", "snap-1")
	tasktest.Equal(t, len(cut), 63)
	tasktest.Lacks(t, cut, "fourteen")
}
