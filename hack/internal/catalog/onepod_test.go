package catalog_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	singlePod     = catalog.Nightly + "-single-pod"
	singlePodFile = "pipelines/" + singlePod + "/" + singlePod + ".yaml"
	finally       = "  finally:\n"
	never         = "when: [{input: a, operator: in, values: [b]}]"
	oneStep       = "taskSpec: {steps: [{image: a}]}"
	twoSteps      = "taskSpec: {steps: [{image: a}, {image: b}]}"
	readsPaths    = "{name: snapshotPath, value: a}, {name: dataPath, value: a}"
	mapped        = "{name: sourceDataArtifact, value: $(tasks.apply-mapping.results.sourceDataArtifact)}"
)

func stanza(name string, fields ...string) string {
	return fmt.Sprintf("    - {name: %s, %s}\n", name, strings.Join(fields, ", "))
}

// check is a second cpo-override-check.
func check(name string, fields ...string) string {
	return stanza(name, append(fields, "taskRef: {name: cpo-override-check}, params: ["+readsPaths+", "+mapped+"]")...)
}

func given(value string) string { return fmt.Sprintf("params: [{name: value, value: %q}]", value) }

func onStatus(operator, values string) string {
	return fmt.Sprintf("when: [{input: $(tasks.status), operator: %s, values: [%s]}]", operator, values)
}

// extended returns the catalog with text added to the end of the nightly's Pipeline.
func extended(t *testing.T, text string) *catalog.Catalog {
	c := load(t)
	c.Pipelines[catalog.Nightly] = slices.Concat(c.Pipelines[catalog.Nightly], []byte(text))
	return c
}

func TestWhatOnePodCannotExpressRemovesIt(t *testing.T) {
	const verdict = "$(tasks.more.results.verdict)"
	onVerdict := "when: [{input: " + verdict + ", operator: in, values: [pass]}]"
	const onMapped = "when: [{input: $(tasks.apply-mapping.results.mapped), operator: notin, values: [a]}]"
	step := func(fields string) string {
		return "taskSpec: {params: [{name: value, default: a}], steps: [{image: a, " + fields + "}]}"
	}
	for feature, addition := range map[string]string{
		"task tag-image uses retries":        "      retries: 2\n",
		"the Pipeline's result timestamp":    "      " + never + "\n",
		"uses matrix":                        stanza("a", oneStep, "matrix: {params: [{name: a, value: [a]}]}"),
		"not built here":                     stanza("a", "taskRef: {resolver: bundles}"),
		"an array or an object":              stanza("a", oneStep, "params: [{name: a, value: [a]}]"),
		"both timeout and onError":           stanza("a", oneStep, "timeout: 1m, onError: continue"),
		"too long for a step":                stanza(strings.Repeat("a", 59), oneStep),
		"$(context.pipelineTask.retries)":    stanza("a", oneStep, given("$(context.pipelineTask.retries)")),
		"results in a taskSpec":              stanza("a", "taskSpec: {results: [{name: a}], steps: [{image: a}]}"),
		"sidecars in a taskSpec":             stanza("a", "taskSpec: {sidecars: [{image: a}], steps: [{image: a}]}"),
		"ref in a step":                      stanza("a", "taskSpec: {steps: [{ref: {name: a}}]}"),
		"mentions /tekton/steps":             stanza("a", "taskSpec: {steps: [{image: a, args: [/tekton/steps/0]}]}"),
		"a timeout around":                   stanza("a", twoSteps, "timeout: 1m"),
		"onError around":                     stanza("a", twoSteps, "onError: continue"),
		"is a taskSpec that takes a trusted": stanza("a", oneStep, "params: ["+mapped+"]"),
		"whose onError lets it fail":         check("more", "onError: continue") + stanza("a", oneStep, given(verdict)),
		"which can be skipped itself":        check("more", never) + stanza("a", oneStep, onVerdict),
		"because of another task's": check("more", "when: [{input: b, operator: in, values: [c]}]") +
			stanza("a", oneStep, never, given(verdict)),
		"to choose what is mounted": check("more") + stanza("a", given(verdict), `taskSpec: {params: [{name: value}],
        steps: [{image: a}], volumes: [{name: a, secret: {secretName: $(params.value)}}]}`),
		"as steps of one pod, Tekton would refuse": check("more") + stanza("a", given(verdict),
			"taskSpec: {params: [{name: value}], steps: [{image: a, script: echo $(params.value)}]}"),
		"needs another of a task that can be skipped": check("more", onMapped) +
			stanza("a", oneStep, onMapped, given(verdict)),
		"in a step's env or when": check("more", onMapped) +
			stanza("a", given(verdict), step("env: [{name: A, value: $(params.value)}]")),
		"without the source of its variable A": stanza("a", never,
			step("env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: a}}}]")),
		"without the source of its envFrom": stanza("a", "onError: continue",
			step("envFrom: [{secretRef: {name: a}}]")),
		"without its volume b": stanza("a", never, `taskSpec: {steps: [{image: a}], volumes: [
        {name: a, secret: {secretName: a, optional: true}}, {name: b, secret: {secretName: b}}]}`),
		"mentions $(context.task.name)": stanza("a", step("args: [$(context.task.name)]")),
		"is given a dataDir":            strings.Replace(check("a"), "params: [", "params: [{name: dataDir, value: /a}, ", 1),
		"would find those documents": strings.Replace(check("a", "runAfter: [apply-mapping]"),
			"tasks.apply-mapping.", "tasks.collect-data.", 1),
		"10 containers":                  stanza("a", twoSteps) + stanza("b", "taskSpec: {steps: [{image: a, script: a}]}"),
		"uses $(tasks.tag-image.status)": finally + stanza("a", oneStep, given("$(tasks.tag-image.status)")),
		"finally task a takes a trusted": finally + check("a"),
		"which when can make Completed":  check("a", never) + finally + stanza("b", oneStep, given("$(tasks.status)")),
		"which onError can make Failed": check("a", "onError: continue") + finally +
			stanza("b", oneStep, onStatus("in", "Failed")),
	} {
		t.Run(feature, func(t *testing.T) {
			c := extended(t, addition)
			_, err := c.SelfContained(t.Context(), singlePod)
			tasktest.ErrorContains(t, err, feature)
			if feature != "10 containers" && !tasktest.Long() {
				return // The rest is slow, and the same for each feature.
			}
			files, err := c.Generate(t.Context())
			tasktest.NoError(t, err)
			tasktest.Contains(t, strings.Join(c.Omissions(t.Context()), "\n"), feature)
			content, listed := files[singlePodFile]
			tasktest.Equal(t, listed && content == nil, true)
			tasktest.Lacks(t, string(files["catalog.yaml"]), singlePod+"/")
		})
	}
}

func stepsOf(t *testing.T, c *catalog.Catalog) (*pipelinev1.Pipeline, map[string]pipelinev1.Step, string) {
	pipeline, err := c.SelfContained(t.Context(), singlePod)
	tasktest.NoError(t, err)
	steps := map[string]pipelinev1.Step{}
	var order []string
	for _, step := range pipeline.Spec.Tasks[0].TaskSpec.Steps {
		steps[step.Name] = step
		order = append(order, step.Name)
	}
	return pipeline, steps, strings.Join(order[2:], " ")
}

func TestOnePodCarriesOverWhatStepsCanExpress(t *testing.T) {
	c := extended(t, check("guarded", "when: [{input: $(tasks.apply-mapping.results.mapped), operator: in, values: [a]}]")+
		stanza("user", given("$(tasks.guarded.results.verdict)"), "timeout: 1m",
			"taskSpec: {params: [{name: value}], steps: [{image: a, args: [$(params.value)]}]}")+
		stanza("last", oneStep, "runAfter: [user]")+
		finally+stanza("tell", "taskRef: {resolver: bundles}", onStatus("in", "Failed"),
		given("$(tasks.cpo-override-check.results.verdict)")))
	pipeline, steps, order := stepsOf(t, c)
	tasktest.Equal(t, order, "apply-mapping cpo-override-check guarded tag-image user last")
	for _, name := range []string{"guarded", "user", "last"} {
		tasktest.Equal(t, steps[name].When[0].Input, "$(steps.apply-mapping.results.mapped)")
	}
	tasktest.Equal(t, steps["tag-image"].When, nil)
	tasktest.Equal(t, steps["user"].Args, []string{"$(steps.guarded.results.verdict)"})
	tasktest.Equal(t, steps["user"].Timeout.Duration, time.Minute)
	tasktest.Contains(t, fmt.Sprint(steps["tag-image"].Env), "NIGHTSHIFT_RESULTS_BUDGET 1217")
	tell := pipeline.Spec.Finally[0]
	tasktest.Equal(t, tell.TaskRef.Resolver, "bundles")
	tasktest.Equal(t, tell.Params[0].Value.StringVal, "$(tasks.release.results.cpo-override-check-verdict)")
}

func TestAStepAfterOneWithItsOwnWhenIsNotSkippedWithIt(t *testing.T) {
	_, steps, _ := stepsOf(t, extended(t, check("guarded", never)+
		stanza("user", oneStep, never, given("$(tasks.guarded.results.verdict)"))+
		stanza("last", oneStep, "runAfter: [user]")))
	tasktest.Equal(t, len(steps["user"].When), 1)
	tasktest.Equal(t, steps["last"].When, nil)
}

func TestStepsKeepTheirOwnSecretsAndOnError(t *testing.T) {
	c := extended(t, stanza("promote", "taskRef: {name: promote-accepted}, runAfter: [tag-image], onError: continue",
		"params: [{name: releasePlan, value: a}]"))
	pipeline, steps, _ := stepsOf(t, c)
	secrets := map[string]string{}
	for _, volume := range pipeline.Spec.Tasks[0].TaskSpec.Volumes {
		if volume.Secret != nil {
			secrets[volume.Name] = volume.Secret.SecretName
		}
	}
	tasktest.Equal(t, secrets[steps["tag-image"].VolumeMounts[3].Name], "$(params.ci-cluster-credentials-secret)")
	tasktest.Equal(t, secrets[steps["promote"].VolumeMounts[3].Name], "hypershift-ci-promoter-credentials")
	tasktest.Equal(t, steps["promote"].OnError, pipelinev1.Continue)
	tasktest.Contains(t, fmt.Sprint(steps["tag-image"].Env), "NIGHTSHIFT_RESULTS_BUDGET 1607")
}

func TestOurTasksAreWrittenInAndOthersAreListed(t *testing.T) {
	const inGit = "taskRef: {resolver: git, params: [{name: url, value: a}, {name: revision, value: %s}]}"
	const inBundle = "taskRef: {resolver: bundles, params: [{name: bundle, value: %q}]}"
	c := extended(t, stanza("by-commit", fmt.Sprintf(inGit, strings.Repeat("a", 40)))+
		stanza("by-branch", fmt.Sprintf(inGit, "$(params.taskGitRevision)"))+
		stanza("by-digest", fmt.Sprintf(inBundle, "a@sha256:1"))+stanza("by-tag", fmt.Sprintf(inBundle, "a:1"))+
		stanza("stored", "taskRef: {name: stored}")+stanza("action", "taskSpec: {steps: [{ref: {name: a}}]}")+
		finally+check("ours"))
	pipeline := tasktest.Must(c.SelfContained(t.Context(), catalog.Nightly))
	tasktest.Equal(t, pipeline.Spec.Finally[0].TaskSpec.Steps[0].Name, "cpo-override-check")
	tasktest.Equal(t, pipeline.Spec.Tasks[5].TaskRef.Resolver, "git")

	var unpinned []string
	for _, warning := range c.Unpinned(t.Context()) {
		unpinned = append(unpinned, strings.Fields(warning)[1])
	}
	tasktest.Equal(t, unpinned, []string{"by-branch", "by-tag", "stored", "action"})
	readme := tasktest.Must(c.Generate(t.Context()))["pipelines/"+catalog.Nightly+"/README.md"]
	tasktest.Contains(t, string(readme), "`by-commit`", "`by-tag`", "`stored`", "`action`", "`ours`")
}

func TestAForkKeepsItsSideOfEachGeneratedFile(t *testing.T) {
	c := load(t)
	if _, err := os.Stat(c.Root.Path(".git")); err != nil {
		t.Skip("this is no git checkout")
	}
	files := tasktest.Must(c.Generate(t.Context()))
	paths := slices.Concat(slices.Collect(maps.Keys(files)), []string{"pipelines/" + tekton.File(catalog.Nightly)})
	args := append([]string{"-C", c.Root.Path(), "check-attr", "merge", "--"}, paths...)
	for line := range strings.Lines(tasktest.Command(t, nil, "git", args...)) {
		path, _, _ := strings.Cut(line, ":")
		isWhollyGenerated := files[path] != nil && c.Samples[path] == nil
		tasktest.Equal(t, strings.HasSuffix(line, ": generated\n"), isWhollyGenerated)
	}
}
