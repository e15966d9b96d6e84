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

	"github.com/nightshift/nightshift/hack/internal/checkout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A cost is that of one process and its children. The servers are in this process, so theirs is left out.
type cost struct{ wall, cpu, mib float64 }

func (c cost) plus(other cost) cost {
	return cost{c.wall + other.wall, c.cpu + other.cpu, max(c.mib, other.mib)}
}

func binary(b *testing.B, name string) string {
	root, _ := checkout.Find()
	return filepath.Join(tasktest.Must(root.BuildTasks(b.Context())), name)
}

// measure goes through GNU time, since the peak that Linux reports of a direct child includes ours.
func measure(b *testing.B, env []string, program string, args ...string) cost {
	b.Helper()
	peak := filepath.Join(b.TempDir(), "peak")
	command := exec.CommandContext(b.Context(), tasktest.Witness(b, "time"), append([]string{"--format=%M", "--output=" + peak, program}, args...)...)
	command.Env = append([]string{"HOME=" + b.TempDir(), "PATH=" + os.Getenv("PATH")}, env...)
	start := time.Now()
	if out, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", command, err, out)
	}
	wall := time.Since(start)
	kib := tasktest.Must(strconv.ParseFloat(strings.TrimSpace(string(tasktest.ReadFile(b, peak))), 64))
	return cost{wall.Seconds(), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(), kib / 1024}
}

// compare runs the contenders in turn, and reports the median times and the highest memory of each.
func compare(b *testing.B, contenders map[string]func() cost) {
	costs := map[string][]cost{}
	for b.Loop() {
		for name, run := range contenders {
			costs[name] = append(costs[name], run())
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, runs := range costs {
		sorted := func(part func(cost) float64) (values []float64) {
			for _, run := range runs {
				values = append(values, part(run))
			}
			slices.Sort(values)
			return values
		}
		b.ReportMetric(sorted(func(c cost) float64 { return c.wall })[len(runs)/2], name+"-wall-s")
		b.ReportMetric(sorted(func(c cost) float64 { return c.cpu })[len(runs)/2], name+"-cpu-s")
		b.ReportMetric(sorted(func(c cost) float64 { return c.mib })[len(runs)-1], name+"-MiB")
	}
}

func alone(b *testing.B, run func() cost) { compare(b, map[string]func() cost{"ours": run}) }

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
