package cli_test

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestWithdraw(t *testing.T) {
	t.Parallel()
	const tag = "0.1.86-118-g6e3e6e301b.nightly-2026-10-01-202000"
	s, _ := tasktest.History(t)
	mark := map[string]string{"release.openshift.io/konflux-release-prod": "its-promotion"}
	admin := s.CI.Client(sandbox.AdminToken, tasktest.Quick)
	tasktest.NoError(t, imagestream.Annotate(t.Context(), admin, sandbox.SampleStream, tag, mark))
	where := " " + tag + " --ci-kubeconfig " + s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken))

	tasktest.Equal(t, nightshift(t, "", "withdraw"+where).Code, 2)
	tasktest.Contains(t, output(t, "withdraw --dry-run --reason=bad"+where), "would withdraw")
	tasktest.Contains(t, output(t, "withdraw --sample --reason=bad "+tag), "would withdraw", "not marked as promoted")
	tasktest.Contains(t, output(t, "withdraw --reason=bad"+where), "Withdrew "+tag+", which was Accepted",
		"withdrawn by sandbox", "0.1.86-98-", "promoted as Release its-promotion, which stays",
		"nightshift rollout undo --context HUB --cluster CLUSTER --image sha256:", "came later")
	tasktest.Equal(t, pick(output(t, "withdraw --reason=again -o json"+where), "[was,already]"), `["Rejected",true]`)
	tasktest.Contains(t, output(t, "status"+where[len(tag)+1:]), "by hand: withdrawn by sandbox", ": bad")
}

func TestReleaseAgain(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.History(t)
	const published = `status: {conditions: [{type: Released, status: "True"}],
  artifacts: {nightlies: [{imagestream: a/b, tag: rejected}]}}`
	s.Konflux.Patch("Release", published)
	line := "release" + konfluxOf(s) + sample.References.Snapshot
	count := func() int { return len(s.Konflux.List("Release")) }

	without := output(t, line)
	tasktest.Contains(t, without, "nightshift status a/b:rejected", "Nothing new was published", "add --again")
	tasktest.Lacks(t, without, "Published")
	tasktest.Equal(t, pick(output(t, line, "-o", "json"), "[state,earlier]"), `["succeeded",true]`)
	tasktest.Contains(t, output(t, line, "--again", "--dry-run"), "would create")
	tasktest.Equal(t, count(), 1)

	for _, want := range []int{2, 3} {
		tasktest.Contains(t, output(t, line, "--again"), "Created Release")
		tasktest.Contains(t, output(t, line, "--again"), "is running already")
		tasktest.Contains(t, output(t, line), "is running already")
		tasktest.Equal(t, count(), want)
		s.Konflux.Patch("Release", published)
	}
}
