package soak

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var biteFlag = flag.Bool("bite", false, "put back one known bug at a time, and expect the soak to catch each")

// A bug is an edit to one file, which is made only in the compiler's view of it.
type bug struct {
	file, right, wrong string
	days, invariant    int
}

var bugs = map[string]bug{
	"an early verdict is believed": {
		"pkg/stream/payload.go", "case p.says(Accepted) && p.hasPassed():", "case p.says(Accepted):", 365, 2,
	},
	"a name is trusted over the server": {
		"pkg/internal/order/order.go", "	build.Arrived = arrived\n",
		"	name, _ := nightly.Parse(tag)\n	build.Arrived = name.Time\n", 365, 4,
	},
	"no second look before the first write": {
		"pkg/publish/write.go", "	if err := r.readStreams(ctx); err != nil {",
		"	if len(r.missing()) > 0 && r.missing()[0].attempted.Version == `` {\n" +
			"		r.findNewest()\n	} else if err := r.readStreams(ctx); err != nil {", 365, 1,
	},
	"undo stops at a cluster whose agent is down": {
		"pkg/rollout/undo.go", "	passedOver, unconfirmed, failures :=", `	for i, c := range clusters {
		if err := c.conclude(restore(c)); err != nil {
			return clusters.results(), err
		} else if failures := clusters[i : i+1].verifyReverts(ctx); len(failures) > 0 {
			return clusters.results(), failures[0]
		}
	}
	passedOver, unconfirmed, failures :=`, 365, 3,
	},
	"undo takes back whatever came last": {
		"pkg/rollout/undo.go", "switch image := u.Image; {", "switch image := r.Image; {", 365, 3,
	},
	"nothing is pruned": {
		"pkg/prune/prune.go", "	if len(due) == 0 {", "	if len(due) >= 0 {", 90, 5,
	},
}

func TestTheSoakBites(t *testing.T) {
	for name, b := range bugs {
		t.Run(name, func(t *testing.T) {
			path := tasktest.Must(filepath.Abs("../../../" + b.file))
			source := string(tasktest.Must(os.ReadFile(path)))
			tasktest.Equal(t, strings.Count(source, b.right), 1)
			if !*biteFlag {
				return
			}
			dir := t.TempDir()
			edited, overlay := filepath.Join(dir, "edited.go"), filepath.Join(dir, "overlay.json")
			tasktest.NoError(t, os.WriteFile(edited, []byte(strings.Replace(source, b.right, b.wrong, 1)), 0o600))
			tasktest.NoError(t, os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, path, edited), 0o600))
			out, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-timeout=60m", "-overlay="+overlay,
				"-run=TestSoak", ".", fmt.Sprint("-days=", b.days), fmt.Sprint("-seed=", *seedFlag)).CombinedOutput()
			caught := regexp.MustCompile(fmt.Sprintf(`breaks invariant %d: .*`, b.invariant)).Find(out)
			if caught == nil {
				t.Fatalf("invariant %d did not catch it:\n%s", b.invariant, out)
			}
			t.Logf("%s", caught)
		})
	}
}
