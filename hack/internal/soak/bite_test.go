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
	// The soak must break this invariant within a year of this seed.
	seed, invariant int
}

var bugs = map[string]bug{
	"an early verdict is believed": {
		"pkg/stream/payload.go", "case p.says(Accepted) && p.hasPassed():", "case p.says(Accepted):", 1, 2,
	},
	"a name is trusted over the server": {
		"pkg/internal/order/order.go", "	build.Arrived = arrived\n",
		"	name, _ := nightly.Parse(tag)\n	build.Arrived = name.Time\n", 1, 6,
	},
	"no second look before the first write": {
		"pkg/publish/write.go", "	if err := r.readStreams(ctx); err != nil {",
		"	if len(r.missing()) > 0 && r.missing()[0].attempted.Version == `` {\n" +
			"		for _, e := range r.missing() {\n			e.newest = nil\n		}\n" +
			"	} else if err := r.readStreams(ctx); err != nil {", 1, 1,
	},
	"undo stops at a cluster whose agent is down": {
		"pkg/rollout/undo.go", "	passedOver, unconfirmed, failures :=", `	for i, c := range clusters {
		if err := c.conclude(restore(c)); err != nil {
			return clusters.results(), err
		} else if failures := clusters[i : i+1].verifyReverts(ctx); len(failures) > 0 {
			return clusters.results(), failures[0]
		}
	}
	passedOver, unconfirmed, failures :=`, 1, 3,
	},
	"undo takes back whatever came last": {
		"pkg/rollout/undo.go", "switch image := u.Image; {", "switch image := r.Image; {", 1, 3,
	},
	"an older commit displaces a newer one": {
		"pkg/publish/publish.go", `json:"older" default:"skip"`, `json:"older" default:"warn"`, 1, 2,
	},
	"a test run publishes while the Release runs": {
		"pkg/publish/ownrun.go", `	case own != "" && r.PipelineRun == "":`, "	case true:\n		return nil\n	case false:", 1, 2,
	},
	"a withdrawal bars only one tag": {
		"pkg/stream/ship.go", "	if withdrawn == nil {", "	if withdrawn == nil || true {", 1, 7,
	},
	"a pull request is promoted": {
		"pkg/stream/merged.go", "	if err != nil || merged {", "	if err != nil || merged || true {", 2, 7,
	},
	"only a NodePool's conditions show new nodes": {
		"pkg/rollout/tenants.go", "	case was.is(hasMachines):", "	case false:", 1, 3,
	},
	"a pod that restarts blames the image": {
		"pkg/rollout/evidence.go", "tenantDegraded:      {ofTenants: true, atOnce: holds,",
		"tenantDegraded:      {ofTenants: true, atOnce: blames,", 1, 9,
	},
	"one failed job blames the image": {
		"pkg/rollout/evidence.go", "jobFailed:       {atOnce: holds,", "jobFailed:       {atOnce: blames,", 1, 9,
	},
	"earlier waves are not looked at again": {
		"pkg/rollout/soak.go", "	for unsure := members;",
		"	defer func(was int) { w.position = was }(w.position)\n	w.position = 0\n	for unsure := members;", 10, 3,
	},
	"a nightly replaces a hotfix": {
		"pkg/rollout/hold.go", `hold == nil && nightly == "" {`, "false {", 1, 8,
	},
	"an old Snapshot's new tags hide a newer one": {
		"pkg/promote/age.go", "len(choice.Proofs) != len(best.Proofs)", "true", 1, 6,
	},
	"an old commit that a person released counts as the newest": {
		"pkg/promote/age.go", "		return -age, nil", "		return age, nil", 9, 6,
	},
	"the promoter fails when there is nothing to do": {
		"pkg/promote/promote.go", "return Outcome{}, nil", "return Outcome{}, errNothingToDo", 1, 4,
	},
	"nothing is pruned": {
		"pkg/prune/prune.go", "	if len(due) == 0 {", "	if len(due) >= 0 {", 1, 5,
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
			t.Parallel()
			dir := t.TempDir()
			edited, overlay := filepath.Join(dir, "edited.go"), filepath.Join(dir, "overlay.json")
			tasktest.NoError(t, os.WriteFile(edited, []byte(strings.Replace(source, b.right, b.wrong, 1)), 0o600))
			tasktest.NoError(t, os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, path, edited), 0o600))
			out, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-timeout=60m", "-overlay="+overlay,
				"-run=TestSoak", ".", "-days=365", fmt.Sprint("-seed=", b.seed)).CombinedOutput()
			caught := regexp.MustCompile(fmt.Sprintf(`breaks invariant %d: .*`, b.invariant)).Find(out)
			if caught == nil {
				t.Fatalf("invariant %d did not catch it:\n%s", b.invariant, out)
			}
			t.Logf("%s", caught)
		})
	}
}
