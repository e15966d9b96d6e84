package cli_test

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestPrune(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	line := "prune --older-than 1h --ci-kubeconfig " + s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken))
	count := func() int { return len(s.Streams.Get(sandbox.SampleStream).Spec.Tags) }
	tasktest.Equal(t, pick(output(t, line, "--dry-run", "-o", "json"), "[due.#.state,deleted]"),
		`[["import failed","skipped"],[]]`)
	for _, answer := range []string{"", "n\n"} {
		nightshift(t, answer, line).Failed(t, 1, "nothing was changed")
	}
	tasktest.Equal(t, nightshift(t, "", line, "--older-than=0s").Code, 2)
	tasktest.Contains(t, nightshift(t, "", "prune --controller "+s.Controller.URL).Log, "needs the CI cluster")
	tasktest.Equal(t, count(), 7)

	asked := nightshift(t, "y\r\n", line, "0.1.86-136-ga85c09d2a9.nightly-2026-10-02-144000")
	asked.Succeeded(t, "0.1.86-136-", "This deletes 1 of the tags")
	tasktest.Contains(t, output(t, line, "--yes"), "Deleted 0.1.86-104-", "Deleted 1 of the 6 tags")
	tasktest.Contains(t, output(t, line), "nothing to prune")
	tasktest.Equal(t, count(), 5)
}
