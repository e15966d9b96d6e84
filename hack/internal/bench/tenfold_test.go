package bench

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/setup"
	"github.com/nightshift/nightshift/tasks"
)

// usual is about what HyperShift has, but for the second component. Ten times its tags nearly fill a stream.
var usual = size{
	"history": 15_000, "tags": 100, "components": 2, "Releases": 50, "rejections": 3, "attestations": 1, "clusters": 20,
}

// A program is a task or a command.
type program struct {
	name string
	// dimensions are those that it reads, with spaces between them.
	dimensions string
	run        func(*team) cost
}

// BenchmarkTenfold runs each program for a usual team and, in turn, for one that is ten times as large in one
// dimension. It fails if that takes over twelve times the CPU, or if a task takes over three quarters of its memory.
func BenchmarkTenfold(b *testing.B) {
	cpoImage := tasktest.Sandbox(b).Registry.Push("tenant/control-plane-operator-4-20", sandbox.CPOImage("4.20"))
	histories := map[int]*history{}
	teamOf := func(b *testing.B, of size, keeper *testing.B) *team {
		length := of["history"]
		if histories[length] == nil {
			histories[length] = newHistory(keeper, length, overridesOf(cpoImage))
		}
		return newTeam(b, of, histories[length])
	}
	small, all := teamOf(b, usual, b), slices.Concat(everyTask, everyCommand)
	for _, p := range all {
		if p.dimensions == "" {
			b.Run("none/"+p.name, func(b *testing.B) { p.checkMemory(b, alone(b, func() cost { return p.from(small) })) })
		}
	}
	for _, dimension := range slices.Sorted(maps.Keys(usual)) {
		b.Run(dimension, func(inner *testing.B) {
			tenfold := maps.Clone(usual)
			tenfold[dimension] *= 10
			large := teamOf(inner, tenfold, b)
			for _, p := range all {
				if slices.Contains(strings.Fields(p.dimensions), dimension) {
					inner.Run(p.name, func(b *testing.B) { p.compare(b, small, large) })
				}
			}
		})
	}
}

func (p program) from(m *team) cost {
	m.reset()
	return p.run(m)
}

func (p program) compare(b *testing.B, small, large *team) {
	costs := compare(b, map[string]func() cost{
		"usual": func() cost { return p.from(small) }, "tenfold": func() cost { return p.from(large) },
	})
	times := costs["tenfold"].cpuSeconds / costs["usual"].cpuSeconds
	b.ReportMetric(times, "times-cpu")
	if times > 12 {
		b.Errorf("it takes %.1f times the CPU: %+v", times, costs)
	}
	p.checkMemory(b, costs["tenfold"])
}

func (p program) checkMemory(b *testing.B, spent cost) {
	task, _, _ := strings.Cut(p.name, " ")
	if step := stepOf(task); step != nil && spent.peakMiB > 0.75*float64(step.Resources.Limits.Memory().Value()>>20) {
		b.Errorf("it takes %.0f MiB of its %s", spent.peakMiB, step.Resources.Limits.Memory())
	}
}

// stepOf returns the container of a task, or nil for a command.
func stepOf(task string) *corev1.Container {
	text, err := tasks.Read(task)
	if err != nil {
		return nil
	}
	return &tasktest.Must(setup.PodOf(text, nil)).Containers[0]
}

func overridesOf(image string) string {
	return fmt.Sprintf("platforms: {aws: {overrides: [{version: 4.20.1, cpoImage: %q}]}}", image)
}
