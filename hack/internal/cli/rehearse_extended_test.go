package cli_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// ourTask returns a stanza that runs verify-access, which fails if it is told to.
func ourTask(name string, fails bool, more string) string {
	snapshot := "$(params.snapshot)"
	if fails {
		snapshot = "wrong"
	}
	return fmt.Sprintf(`    - {name: %s, taskRef: {name: verify-access}, %s params: [{name: snapshot, value: %q},
        {name: release, value: $(params.release)}, {name: releasePlan, value: $(params.releasePlan)},
        {name: releasePlanAdmission, value: $(params.releasePlanAdmission)},
        {name: releaseServiceConfig, value: $(params.releaseServiceConfig)}]}
`, name, more, snapshot)
}

func when(input, value string) string {
	return fmt.Sprintf("when: [{input: %q, operator: in, values: [%q]}],", input, value)
}

const foreignTask = `    - {name: theirs, taskRef: {resolver: bundles, params: [{name: name, value: theirs}]},
       timeout: 4h, params: [{name: list, value: [a, b]}]}
`

func TestRehearseAnExtendedPipeline(t *testing.T) {
	t.Parallel()
	const finally = "  finally:\n"
	onStatus := func(status string) string { return ourTask("last", false, when("$(tasks.status)", status)) }
	// A skipped task of ours, whose result another uses.
	unmapped := `    - {name: guarded, taskRef: {name: apply-mapping}, ` + when("a", "b") + `
       params: [{name: snapshotPath, value: a}, {name: dataPath, value: a}]}
`
	for name, c := range map[string]struct {
		addition, want string
		code           int
	}{
		"finally after success": {addition: finally + onStatus("Succeeded"), want: "last succeeded"},
		"finally after failure": {
			addition: ourTask("bad", true, "") + finally + onStatus("Failed"),
			want:     "bad failed, tag-image not run, last succeeded", code: 1,
		},
		"finally fails the run": {addition: finally + ourTask("last", true, ""), want: "last failed", code: 1},
		"finally lacks a result": {
			addition: ourTask("bad", true, "") + finally + ourTask("last", false,
				`when: [{input: $(tasks.tag-image.results.timestamp), operator: notin, values: [a]}],`),
			want: "last skipped", code: 1,
		},
		"a neighbour has started already": {
			addition: ourTask("bad", true, "runAfter: [cpo-override-check],"),
			want:     "tag-image succeeded, bad failed", code: 1,
		},
		"onError": {
			addition: ourTask("bad", true, "onError: continue,") + finally + onStatus("Failed") +
				ourTask("why", false, when("$(tasks.bad.reason)", "FailureIgnored")),
			want: "bad failed, tag-image succeeded, last succeeded, why succeeded",
		},
		"when": {
			addition: ourTask("never", true, when("$(params.dryRun)", "true")) + ourTask("next", false, "runAfter: [never],") +
				ourTask("surely", false, when("$(tasks.cpo-override-check.results.verdict)", "pass")) +
				finally + onStatus("Completed") + ourTask("none", false, when("$(tasks.never.status)", "None")),
			want: "never skipped, next succeeded, surely succeeded, last succeeded, none succeeded",
		},
		"a skipped task's result": {
			addition: unmapped + ourTask("user", false, `when: [{input: $(tasks.guarded.results.mapped), operator: notin,
        values: [a]}],`) + ourTask("after", false, "runAfter: [user],"),
			want: "guarded skipped, user skipped, after skipped, tag-image succeeded",
		},
		"tasks of others": {
			addition: foreignTask + "    - {name: inline, taskSpec: {steps: [{image: a}]}}\n" +
				"    - {name: stored, taskRef: {name: stored}, " + when("a", "b") + "}\n" +
				ourTask("next", false, "runAfter: [theirs],") +
				finally + ourTask("last", false, when("$(tasks.theirs.status)", "Succeeded")),
			want: "theirs not rehearsed, inline not rehearsed, stored skipped, next succeeded, last not rehearsed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outcome := nightshift(t, plainPipeline+c.addition, "rehearse --pipeline - -o json")
			if outcome.Code != c.code {
				t.Fatalf("exit code %d:\n%s", outcome.Code, outcome.Log)
			}
			for want := range strings.SplitSeq(c.want, ", ") {
				task, _, _ := strings.Cut(want, " ")
				tasktest.Equal(t, task+" "+gjson.Get(outcome.Stdout, `tasks.#(name=="`+task+`").outcome`).Str, want)
			}
		})
	}
}

func TestRehearseTakesNoParamForAResult(t *testing.T) {
	t.Parallel()
	const params = "\n  params:\n"
	pipeline := strings.Replace(plainPipeline, params, params+"    - {name: resultsKept, default: a}\n", 1) +
		`    - {name: guarded, taskRef: {name: stored}, ` + when("a", "b") + `}
    - {name: user, taskRef: {name: stored}, ` + when("$(params.resultsKept)", "a") + `
       params: [{name: a, value: $(tasks.guarded.results.a)}]}
` + ourTask("after", false, "runAfter: [user],")
	outcome := nightshift(t, pipeline, "rehearse --pipeline - -o json")
	outcome.Succeeded(t)
	tasktest.Equal(t, gjson.Get(outcome.Stdout, `tasks.#(name=="after").outcome`).Str, "skipped")
}

func TestRehearseSaysWhatItPassesOver(t *testing.T) {
	t.Parallel()
	pipeline := plainPipeline + "      retries: 2\n      timeout: 1m\n" + foreignTask
	outcome := nightshift(t, pipeline+ourTask("bad", true, "onError: continue,"), "rehearse --pipeline -")
	outcome.Succeeded(t)
	wantSampleTag(t, outcome.Stdout)
	tasktest.Contains(t, outcome.Stdout, "does not model retries", "does not model timeout", "not rehearsed  theirs",
		"takes no account of: theirs", "(onError: continue)", "ERROR: Expected 'namespace/name'")

	needy := ourTask("needy", false, when("$(tasks.theirs.results.verdict)", "pass"))
	nightshift(t, pipeline+needy, "rehearse --pipeline -").Failed(t, 1, "needs the result verdict of theirs")
}

func TestRehearseOfflineAsksNoRegistry(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	s.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "registry" {
			t.Errorf("the registry got %s %s", r.Method, r.URL)
		}
		next.ServeHTTP(w, r)
	})
	outcome := nightshift(t, sample.Objects(), "rehearse --offline -f -")
	outcome.Succeeded(t)
	wantSampleTag(t, outcome.Stdout)
	tasktest.Contains(t, outcome.Stdout, "this run is offline")
}
