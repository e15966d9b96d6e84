package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// probe returns a stanza of verify-access, which fails if snapshot is not a reference.
func probe(name, snapshot, more string) string {
	return fmt.Sprintf(`    - {name: %s, %s
       taskRef: {resolver: git, params: [{name: url, value: $(params.taskGitUrl)},
         {name: revision, value: $(params.taskGitRevision)},
         {name: pathInRepo, value: tasks/verify-access/verify-access.yaml}]},
       params: [{name: snapshot, value: %q}, {name: release, value: $(params.release)},
         {name: releasePlan, value: $(params.releasePlan)},
         {name: releasePlanAdmission, value: $(params.releasePlanAdmission)},
         {name: releaseServiceConfig, value: $(params.releaseServiceConfig)}]}
`, name, more, snapshot)
}

func passes(name, more string) string { return probe(name, "$(params.snapshot)", more) }
func fails(name, more string) string  { return probe(name, "wrong", more) }

func when(input, operator, value string) string {
	return fmt.Sprintf("when: [{input: %q, operator: %s, values: [%q]}],", input, operator, value)
}

// extend adds a gate before tag-image that fails if the param gate is closed, and then more.
func extend(more string) func() string {
	gate := fails("gate", "timeout: 5m, runAfter: [apply-mapping], "+when("$(params.gate)", "in", "closed"))
	return sync.OnceValue(func() string {
		return generate(func(pipeline string) string {
			return strings.NewReplacer(
				"    # For test runs.\n", "    - name: gate\n",
				"runAfter: [cpo-override-check]", "runAfter: [cpo-override-check, gate]",
			).Replace(pipeline) + gate + more
		})
	})
}

// ended returns "NAME succeeded" or "NAME failed" for each task that ran, sorted. In one pod, a task is a step.
func (r pipelineRun) ended() (outcomes []string) {
	for _, child := range r.children("taskruns") {
		task := child.Get(`metadata.labels.tekton\.dev/pipelineTask`).Str
		for _, step := range child.Get("status.steps").Array() {
			name, outcome := task, " succeeded"
			if task == "release" {
				name = step.Get("name").Str
			}
			if step.Get("terminated.exitCode").Int() != 0 {
				outcome = " failed"
			}
			if step.Get("terminationReason").Str != "Skipped" {
				outcomes = append(outcomes, name+outcome)
			}
		}
	}
	slices.Sort(outcomes)
	return outcomes
}

func TestAnExtendedPipelineThreeWays(t *testing.T) {
	t.Parallel()
	const finally = "  finally:\n"
	withStatus := extend(passes("checked", when("$(tasks.cpo-override-check.results.verdict)", "in", "pass")+
		"runAfter: [tag-image],") + finally + passes("on-failure", when("$(tasks.status)", "in", "Failed")))
	withOnError := extend(fails("advice", "onError: continue, runAfter: [collect-data],") +
		finally + passes("on-tags", when("$(tasks.tag-image.results.timestamp)", "notin", "")) +
		passes("on-verdict", when("$(tasks.cpo-override-check.results.verdict)", "in", "pass")))
	// One pod cannot express this one.
	withAll := extend(fails("advice", "onError: continue,") +
		`    - {name: guarded, ` + when("a", "in", "b") + ` taskSpec: {results: [{name: r}], steps: [{image: unused}]}}` +
		"\n" + passes("compares", when("$(tasks.guarded.results.r)", "in", "a")) +
		passes("after-compares", "runAfter: [compares], retries: 1,") +
		passes("needs", when("$(tasks.guarded.results.r)", "notin", "a")) + passes("after-needs", "runAfter: [needs],") +
		finally + passes("on-failure", when("$(tasks.status)", "in", "Failed")) +
		passes("on-reason", when("$(tasks.advice.reason)", "in", "FailureIgnored")) +
		passes("on-none", when("$(tasks.gate.status)", "in", "None")))

	const first = "verify-access-to-resources collect-data apply-mapping cpo-override-check "
	for name, c := range map[string]struct {
		pipelines               func() string
		gate, succeeded, failed string
		noSinglePod             bool
	}{
		"status, passing":  {withStatus, "open", "tag-image checked", "", false},
		"status, failing":  {withStatus, "closed", "on-failure", "gate", false},
		"onError, passing": {withOnError, "open", "tag-image on-tags on-verdict", "advice", false},
		"onError, failing": {withOnError, "closed", "on-verdict", "advice gate", false},
		"all":              {withAll, "open", "tag-image after-compares on-failure on-reason on-none", "advice", true},
	} {
		var want []string
		for outcome, tasks := range map[string]string{" succeeded": first + c.succeeded, " failed": c.failed} {
			for task := range strings.FieldsSeq(tasks) {
				want = append(want, task+outcome)
			}
		}
		slices.Sort(want)
		publishes := c.gate == "open"
		for _, way := range []string{fivePods, singlePod, "rehearsal"} {
			t.Run(name+" in "+way, func(t *testing.T) {
				k := newTenant(t)
				switch {
				case way == "rehearsal":
					report, err := nightshift("rehearse", "-o", "json", "--release", k.namespace+"/"+k.release,
						"-p", "gate="+c.gate, "--pipeline", filepath.Join(c.pipelines(), "pipelines", fivePods, fivePods+".yaml"))
					tasktest.Equal(t, endedInRehearsal(report), want)
					tasktest.Equal(t, [2]bool{err == nil, gjson.Get(report, "tags.#").Int() == 1}, [2]bool{publishes, publishes})
				case way == singlePod && c.noSinglePod:
					_, err := os.Stat(filepath.Join(c.pipelines(), "pipelines", singlePod))
					tasktest.Equal(t, errors.Is(err, fs.ErrNotExist), true)
				default:
					run := k.manualFrom(c.pipelines(), way, "gate="+c.gate)
					tasktest.Equal(t, run.ended(), want)
					succeeded := run.Get("status.conditions.0.status").Str == "True"
					tasktest.Equal(t, [2]bool{succeeded, len(tagsOf(k.stream)) == 1}, [2]bool{publishes, publishes})
				}
			})
		}
	}
}

func endedInRehearsal(report string) (outcomes []string) {
	for _, task := range gjson.Get(report, "tasks").Array() {
		if outcome := task.Get("outcome").Str; outcome == "succeeded" || outcome == "failed" {
			outcomes = append(outcomes, task.Get("name").Str+" "+outcome)
		}
	}
	slices.Sort(outcomes)
	return outcomes
}
