package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox"
)

// addEmptyTwins adds to the catalog two Pipelines of the nightly's shapes that do nothing.
func addEmptyTwins(dir string) {
	const header = "apiVersion: tekton.dev/v1\nkind: %s\nmetadata: {name: empty}\nspec: %s\n"
	step := fmt.Sprintf("{image: %q, command: [/ko-app/nop]}", imageRegistry+"/nop:latest")
	tasks := ""
	for i := range 5 {
		after := fmt.Sprint("t", i-1)
		if i == 0 {
			after = ""
		}
		tasks += fmt.Sprintf(`{name: t%d, runAfter: [%s], taskRef: {resolver: git, params: [{name: url, value: $(params.taskGitUrl)},
  {name: revision, value: $(params.taskGitRevision)}, {name: pathInRepo, value: empty-task.yaml}]}},`, i, after)
	}
	for name, text := range map[string]string{
		"empty-task":       fmt.Sprintf(header, "Task", "{steps: ["+step+"]}"),
		"empty-five-pods":  fmt.Sprintf(header, "Pipeline", "{params: [{name: taskGitUrl}, {name: taskGitRevision}], tasks: ["+tasks+"]}"),
		"empty-single-pod": fmt.Sprintf(header, "Pipeline", "{tasks: [{name: only, taskSpec: {steps: ["+strings.Repeat(step+",", 5)+"]}}]}"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(text), 0o600); err != nil {
			panic(err)
		}
		pipelineRefs[name+" git"] = strings.Replace(pipelineRefs[fivePods+" git"], "pipelines/"+fivePods+"/"+fivePods, name, 1)
	}
}

// Each round runs the four Pipelines in turn, after one round that pulls the images.
func BenchmarkPipelines(b *testing.B) {
	k, times := newTenant(b), map[string][]float64{}
	round := func() {
		for _, pipeline := range []string{fivePods, "empty-five-pods", singlePod, "empty-single-pod"} {
			streams.Watch(k.stream, sandbox.SampleConfig)
			run := k.managed(pipeline, "git")
			run.succeeded()
			times[pipeline] = append(times[pipeline], run.took.Seconds())
		}
	}
	round()
	clear(times)
	for b.Loop() {
		round()
	}
	median := map[string]float64{}
	for pipeline, seconds := range times {
		median[pipeline] = slices.Sorted(slices.Values(seconds))[len(seconds)/2]
		b.ReportMetric(median[pipeline], "s/"+pipeline)
	}
	b.ReportMetric(median[fivePods]/median["empty-five-pods"], "five-pods/twin")
	b.ReportMetric(median[singlePod]/median["empty-single-pod"], "single-pod/twin")
	b.ReportMetric(median[fivePods]/median[singlePod], "five-pods/single-pod")
}
