package setup_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/setup"
)

// query runs a path of gjson's on the list of a directory's objects.
func query(files manifest.Files, dir, path string) string {
	return gjson.GetBytes(expect.Must(json.Marshal(setup.Objects(files, dir))), path+"|@ugly").Raw
}

const ofAdmission = `#(kind=="ReleasePlanAdmission").spec.`

func TestEachChoiceOfPipelineIsOneLine(t *testing.T) {
	for line, want := range map[string]string{
		"":                            `"nightly-release-tag-verified-single-pod"`,
		"pipeline: {pods: 5}":         `"nightly-release-tag-verified"`,
		"pipeline: {verified: false}": `"nightly-release-tag-single-pod"`,
		"pipeline: {git: {url: 'https://example.com/fork', revision: main}}": `"pipelines/` +
			`nightly-release-tag-verified-single-pod/nightly-release-tag-verified-single-pod.yaml"`,
	} {
		files := render(t, widget+line)
		expect.Contains(t, query(files, setup.Konflux, ofAdmission+"pipeline.pipelineRef.params.#.value"), want)
		expect.Equal(t, query(files, setup.Konflux, ofAdmission+"data.nightshift.verify-provenance.builds.0.refs") != "",
			strings.Contains(want, "verified"))
		expect.Equal(t, strings.Contains(query(files, setup.Accounts, "0"), "trusted-artifacts-push"),
			strings.Contains(line, "5"))
	}
}

const everyPart = `  - {name: cli, stream: tools/nightly, image: example.com/a/cli,
     repository: "https://example.com/cli", refs: [main]}
watch: {ignorePaths: ["$(HOME)", "a$$b"]}
promote: {admission: production}
people: {groups: ["no"], users: ["a: b # c"]}
tokenSecrets: true
target: "2027"
`

func TestAnotherTeamGetsNoNameOfHyperShifts(t *testing.T) {
	for name, text := range render(t, widget+everyPart) {
		rest := strings.ReplaceAll(strings.ToLower(string(text)), "hypershift-ci-cluster-credentials", "")
		if strings.Contains(rest, "hypershift") || strings.Contains(rest, "crt-redhat") {
			t.Errorf("%s has one:\n%s", name, text)
		}
	}
}

func TestEachStreamGetsWhatItNeedsAndNamesStayText(t *testing.T) {
	files := render(t, widget+everyPart)
	for _, role := range []string{"tagger", "pruner", "watcher", "promoter", "withdrawer"} {
		expect.Equal(t, query(files, setup.CI,
			`#(kind=="RoleBinding")#|#(metadata.name=="nightly-`+role+`")#.metadata.namespace`),
			`["widget","tools"]`)
	}
	expect.Equal(t, query(files, setup.CI, `#(roleRef.name=="nightly-withdrawer").subjects.#.name`), `["no","a: b # c"]`)
	expect.Equal(t, query(files, setup.Konflux, `#(kind=="ReleasePlan")#.spec.target`), `["2027","2027"]`)
	expect.Equal(t, query(files, setup.Accounts, `#(roleRef.name=="nightly-watcher")#.metadata.namespace`),
		`["widget-tenant","2027"]`)
	expect.Contains(t, string(files["konflux/watch-stream.yaml"]), "--ignorePaths=$$(HOME),a$$$$b")
}

const waves = `rollout:
  waves:
    - {name: canary, clusters: [mc-1], soak: 1h}
    - {name: rest, selector: env=prod, parallel: 2}
  selectable: [mc-2, mc-3, mc-4]
`

func TestARolloutHasItsRolesAndItsTime(t *testing.T) {
	files := render(t, hyperShift+waves)
	expect.Equal(t, query(files, setup.Hub, `#(kind=="Role")#|#(metadata.name=="nightly-rollout")#.metadata.namespace`),
		`["mc-1","mc-2","mc-3","mc-4"]`)
	// One turn of 35 minutes for the canary, two for the rest and one for an undo, and the soak; all twice.
	rollout := `#(metadata.name=="widget-rollout").spec.`
	expect.Equal(t, query(files, setup.Konflux, rollout+"pipeline.timeouts.tasks"), `"6h40m0s"`)
	expect.Equal(t, query(files, setup.Konflux, rollout+"data.nightshift.rollout-operator.imagestream"),
		`"widget/nightly"`)
	expect.Equal(t, query(files, setup.Konflux, `#(kind=="CronJob")#.metadata.name`),
		`["promote-accepted","prune-nightlies"]`)
	expect.Equal(t, render(t, hyperShift+waves+"promote: false")["konflux/promote-accepted.yaml"], nil)
}

func TestKustomizeBuildsEachBase(t *testing.T) {
	oc, dir := expect.Witness(t, "oc"), t.TempDir()
	files := render(t, hyperShift+"watch: true\ntokenSecrets: true\npeople: {groups: [a]}\n"+waves)
	expect.NoError(t, files.Write(t.Context(), dir))
	for _, base := range []string{setup.Konflux, setup.Accounts, setup.CI, setup.Hub, setup.Hosting} {
		want := len(setup.Objects(files, base))
		if base == setup.Konflux {
			want += len(setup.Objects(files, setup.Accounts))
		}
		built := expect.Command(t, nil, oc, "kustomize", filepath.Join(dir, base))
		expect.Equal(t, strings.Count(built, "\nkind: "), want)
	}
}

func TestOnlyRenderedFilesAreReplacedOrDeleted(t *testing.T) {
	dir := t.TempDir()
	write := func(text string) ([]string, error) {
		changes, err := setup.Changes(render(t, text), dir)
		if err == nil {
			expect.NoError(t, changes.Write(t.Context(), dir))
		}
		return slices.Sorted(maps.Keys(changes)), err
	}
	put := func(name string, text []byte) { expect.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600)) }
	expect.Must(write(hyperShift + waves))
	plan := expect.ReadFile(t, dir, "konflux/plan.yaml")
	put("konflux/plan.yaml", []byte(strings.ReplaceAll(string(plan), "\n", "\r\n")))
	put("konflux/my-copy.yaml", plan)
	put("konflux/watch-stream.yaml", []byte("mine"))
	expect.Equal(t, expect.Must(write(hyperShift+waves)), nil)

	expect.Must(write(hyperShift))
	expect.Equal(t, expect.Must(fs.Glob(os.DirFS(dir), "h*")), nil)
	expect.Equal(t, expect.Must(fs.Glob(os.DirFS(dir), "konflux/[mw]*")),
		[]string{"konflux/my-copy.yaml", "konflux/watch-stream.yaml"})
	_, err := write(hyperShift + "watch: true")
	expect.Equal(t, errors.Is(err, setup.ErrNotOurs), true)
	expect.Equal(t, expect.Must(fs.Glob(os.DirFS(dir), "ci/watcher.yaml")), nil)
}
