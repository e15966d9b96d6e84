package bench

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// ownCPU leaves out children, and so the server's git.
func ownCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	tasktest.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// It starts with no clone, and asks which of the last thousand commits of the main line hold one change.
func BenchmarkLineage(b *testing.B) {
	s := tasktest.Sandbox(b)
	repository := tasktest.HyperShiftHistory(b)
	tasktest.Must(repository.Git("repack", "-adbq"))
	url := s.Git.Serve("openshift/hypershift", repository.Dir, sandbox.GitOptions{})
	commits := strings.Fields(tasktest.Must(repository.Git("rev-list", "--first-parent", "-1000", "main")))
	var seconds []float64
	for b.Loop() {
		start := ownCPU(b)
		graph := tasktest.Must(lineage.Fetch(b.Context(), gitsource.Client{}, url, commits...))
		change := tasktest.Must(graph.Find(lineage.Name{Commit: commits[499]}))[0]
		holders := 0
		for _, commit := range commits {
			if change.In(commit) == lineage.Held {
				holders++
			}
		}
		seconds = append(seconds, (ownCPU(b) - start).Seconds())
		tasktest.Equal(b, holders, 500)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(seconds), "ours-cpu-s")
}
