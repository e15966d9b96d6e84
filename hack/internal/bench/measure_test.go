package bench

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A cost is that of one process and its children. The servers are in this process, so theirs is left out.
type cost struct{ wallSeconds, cpuSeconds, peakMiB float64 }

func (c cost) plus(other cost) cost {
	return cost{c.wallSeconds + other.wallSeconds, c.cpuSeconds + other.cpuSeconds, max(c.peakMiB, other.peakMiB)}
}

// programs is the directory of the command and the tasks, once they have been built.
var programs string

func TestMain(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(programs)
}

// binary returns a program as it is installed: outside the checkout, with the others beside it.
func binary(b *testing.B, name string) string {
	if programs == "" {
		root, _ := checkout.Find()
		programs = tasktest.Must(os.MkdirTemp("", "programs"))
		build := exec.Command("go", "build", "-o", programs, root.Path("hack", "nightshift"), root.Path("tasks", "..."))
		if out, err := build.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
	}
	return filepath.Join(programs, name)
}

// measure goes through GNU time, since the peak that Linux reports of a direct child includes ours.
func measure(b *testing.B, env []string, program string, args ...string) cost {
	b.Helper()
	peak := filepath.Join(b.TempDir(), "peak")
	timeArgs := append([]string{"--format=%M", "--output=" + peak, program}, args...)
	command := exec.CommandContext(b.Context(), tasktest.Witness(b, "time"), timeArgs...)
	command.Env = append([]string{"HOME=" + b.TempDir(), "PATH=" + os.Getenv("PATH")}, env...)
	command.Dir = filepath.Dir(peak)
	start := time.Now()
	if out, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", command, err, out)
	}
	wall := time.Since(start)
	kib := tasktest.Must(strconv.ParseFloat(strings.TrimSpace(string(tasktest.ReadFile(b, peak))), 64))
	cpu := command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	return cost{wall.Seconds(), cpu.Seconds(), kib / 1024}
}

// compare runs the contenders in turn. It reports, and returns, the median times and the highest memory of each.
func compare(b *testing.B, contenders map[string]func() cost) map[string]cost {
	costs, typical := map[string][]cost{}, map[string]cost{}
	for b.Loop() {
		for name, run := range contenders {
			costs[name] = append(costs[name], run())
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, runs := range costs {
		var wall, cpu, peak []float64
		for _, run := range runs {
			wall = append(wall, run.wallSeconds)
			cpu = append(cpu, run.cpuSeconds)
			peak = append(peak, run.peakMiB)
		}
		typical[name] = cost{median(wall), median(cpu), slices.Max(peak)}
		typical[name].report(b, name)
	}
	return typical
}

func (c cost) report(b *testing.B, name string) {
	b.ReportMetric(c.wallSeconds, name+"-wall-s")
	b.ReportMetric(c.cpuSeconds, name+"-cpu-s")
	b.ReportMetric(c.peakMiB, name+"-MiB")
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// alone is compare with nothing to compare with.
func alone(b *testing.B, run func() cost) cost {
	return compare(b, map[string]func() cost{"ours": run})["ours"]
}

// delay makes every server of the sandbox wait before it answers.
func delay(s *sandbox.Sandbox, latency time.Duration) {
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		time.Sleep(latency)
		next.ServeHTTP(w, r)
	})
}

type countingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.sent.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

// traffic counts the requests to one server, and the bytes of its answers.
func traffic(s *sandbox.Sandbox, name string) (requests, sent *atomic.Int64) {
	requests, sent = new(atomic.Int64), new(atomic.Int64)
	s.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == name {
			requests.Add(1)
			w = countingWriter{w, sent}
		}
		next.ServeHTTP(w, r)
	})
	return requests, sent
}
