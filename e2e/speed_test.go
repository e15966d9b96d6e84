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

const (
	emptyObject  = "apiVersion: tekton.dev/v1\nkind: %s\nmetadata: {name: empty}\nspec: %s\n"
	emptyTaskRef = `{resolver: git, params: [{name: url, value: $(params.taskGitUrl)},
  {name: revision, value: $(params.taskGitRevision)}, {name: pathInRepo, value: empty-task.yaml}]}`
)

// addEmptyTwins adds to the catalog two Pipelines of the nightly's shapes that do nothing.
func addEmptyTwins(dir string) {
	step := fmt.Sprintf("{image: %q, command: [/ko-app/nop]}", imageRegistry+"/nop:latest")
	var fiveTasks, previous string
	for i := range 5 {
		name := fmt.Sprint("t", i)
		fiveTasks += fmt.Sprintf("{name: %s, runAfter: [%s], taskRef: %s},", name, previous, emptyTaskRef)
		previous = name
	}
	inFivePods := "{params: [{name: taskGitUrl}, {name: taskGitRevision}], tasks: [" + fiveTasks + "]}"
	inOnePod := "{tasks: [{name: only, taskSpec: {steps: [" + strings.Repeat(step+",", 5) + "]}}]}"
	nightlyRef := pipelineRefs[fivePods+" git"]
	for name, text := range map[string]string{
		"empty-task":       fmt.Sprintf(emptyObject, "Task", "{steps: ["+step+"]}"),
		"empty-five-pods":  fmt.Sprintf(emptyObject, "Pipeline", inFivePods),
		"empty-single-pod": fmt.Sprintf(emptyObject, "Pipeline", inOnePod),
	} {
		if err := os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(text), 0o600); err != nil {
			panic(err)
		}
		pipelineRefs[name+" git"] = strings.Replace(nightlyRef, "pipelines/"+fivePods+"/"+fivePods, name, 1)
	}
}

// Each round runs the four Pipelines in turn, after one round that pulls the images.
func BenchmarkPipelines(b *testing.B) {
	k := newTenant(b)
	times := map[string][]float64{}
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
		slices.Sort(seconds)
		median[pipeline] = seconds[len(seconds)/2]
		b.ReportMetric(median[pipeline], "s/"+pipeline)
	}
	b.ReportMetric(median[fivePods]/median["empty-five-pods"], "five-pods/twin")
	b.ReportMetric(median[singlePod]/median["empty-single-pod"], "single-pod/twin")
	b.ReportMetric(median[fivePods]/median[singlePod], "five-pods/single-pod")
}
