package e2e

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
)

// emptyRun does nothing in a row of pods. Its Pipeline is written in, so it does not even wait for a resolver.
func emptyRun(pods, steps int) string {
	step := fmt.Sprintf("{image: %q, command: [/ko-app/nop]},", imageRegistry+"/nop:latest")
	var tasks, previous string
	for i := range pods {
		name := fmt.Sprint("t", i)
		tasks += fmt.Sprintf("{name: %s, runAfter: [%s], taskSpec: {steps: [%s]}},",
			name, previous, strings.Repeat(step, steps))
		previous = name
	}
	return "{apiVersion: tekton.dev/v1, kind: PipelineRun, metadata: {generateName: empty-}, " +
		"spec: {pipelineSpec: {tasks: [" + tasks + "]}}}"
}

// timeRelease returns the time from the PipelineRun of a new Release to its last tag, and to its end.
func (w widgetTeam) timeRelease(round int) (toTags, toEnd time.Duration) {
	for _, stream := range w.streams {
		streams.Watch(stream, sandbox.SampleConfig)
	}
	w.release = fmt.Sprint("timed-", round)
	w.startRelease()
	tagged := make(chan time.Time, 1)
	go func() {
		for _, stream := range w.streams {
			for len(tagsOf(stream)) == 0 && w.t.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
		}
		tagged <- time.Now()
	}()
	run := w.byAdmission("widget-nightly", "widget-nightly")
	return (<-tagged).Sub(run.began), run.took
}

// BenchmarkWhatInitSetsUp runs the three Pipelines in turn, after one round that pulls the images. Each ratio is within
// one round, so that a slow spell of the machine falls on both its sides.
func BenchmarkWhatInitSetsUp(b *testing.B) {
	w := newWidgetTeam(b)
	w.push(1)
	w.init()
	w.must("oc apply --validate=false --context app.ci -k ci && nightshift credentials")
	w.sync("konflux")

	const tasks = 6
	figures, rounds := map[string][]float64{}, 0
	timeEmpty := func(pods, steps int) float64 {
		run := w.start(emptyRun(pods, steps))
		run.succeeded()
		return run.took.Seconds()
	}
	round := func() {
		rounds++
		toTags, toEnd := w.timeRelease(rounds)
		onePod, fivePods := timeEmpty(1, tasks), timeEmpty(5, 1)
		for name, figure := range map[string]float64{
			"s/to-tags": toTags.Seconds(), "s/to-end": toEnd.Seconds(), "s/empty-pod": onePod, "s/five-empty-pods": fivePods,
			"to-tags/empty-pod": toTags.Seconds() / onePod, "five-empty-pods/to-tags": fivePods / toTags.Seconds(),
			"to-end/empty-pod": toEnd.Seconds() / onePod, "five-empty-pods/to-end": fivePods / toEnd.Seconds(),
		} {
			figures[name] = append(figures[name], figure)
		}
	}
	round()
	clear(figures)
	for b.Loop() {
		round()
	}
	for name, all := range figures {
		slices.Sort(all)
		last := len(all) - 1
		b.ReportMetric(all[last/2], name)
		mean, standardError := meanOf(all)
		b.Logf("%s: median %.2f, quartiles %.2f and %.2f, mean %.2f with a standard error of %.2f",
			name, all[last/2], all[last/4], all[last-last/4], mean, standardError)
	}
}

// The kubelet looks at its containers once a second. So the times fall into groups, between which a median jumps.
func meanOf(figures []float64) (mean, standardError float64) {
	var sum, squares float64
	for _, figure := range figures {
		sum, squares = sum+figure, squares+figure*figure
	}
	n := float64(len(figures))
	mean = sum / n
	return mean, math.Sqrt((squares/n - mean*mean) / (n - 1))
}
