package promote

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestANameIsALabelThatTellsPromotionsApart(t *testing.T) {
	t.Parallel()
	const tag = "0.1.81-221-gd65147958e.nightly-2026-08-22-224809"
	long := "1.0.0-" + strings.Repeat("a", 29) + ".nightly-2026-08-22-22480"
	names := map[string]bool{}
	for _, parts := range [][3]string{
		{tag, "prod", "a.b"}, {tag, "prod", "c"}, {tag, "stage", "c"}, {long + "1", "prod", "c"}, {long + "2", "prod", "c"},
	} {
		name := releaseName(parts[0], parts[1], parts[2])
		tasktest.Equal(t, validation.IsDNS1123Label(name), nil)
		names[name] = true
	}
	tasktest.Equal(t, len(names), 5)
	tasktest.Contains(t, releaseName(tag, "prod", "c"), "0-1-81-221-gd65147958e-nightly-2026-08-22-224809-")
}
