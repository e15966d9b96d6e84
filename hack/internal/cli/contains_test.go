package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestContains(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.History(t)
	line := "contains --kubeconfig=" + s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken)) + " "
	const accepted = "0.1.86-118-g6e3e6e301b.nightly-2026-10-01-202000"
	commit := sample.Repository.Commits[111]
	for _, what := range []string{"#9355", sample.GitURL + "/pull/9355/files", "ocpbugs-4155", commit} {
		tasktest.Contains(t, output(t, line+what),
			"#9355 OCPBUGS-4155", "first Accepted  "+accepted+"\n", "promoted        no\n")
	}
	nightshift(t, "", line+"9360").Failed(t, 1, "built, but not accepted yet")
	nightshift(t, "", line+"9999").Failed(t, 1, "not merged")
	nightshift(t, "", line+"0123456789").Failed(t, 3, "cannot tell whether")
	nightshift(t, "", line+sample.GitURL+"-docs/pull/9355").Failed(t, 1, "another repository")
	nightshift(t, "", line+"9355 --component=other").Failed(t, 1, "--component")
	tasktest.Equal(t, nightshift(t, "", line+"main").Code, 2)
	tasktest.Contains(t, nightshift(t, "", line).Log, "a shell takes #9374 for a comment")
	tasktest.Equal(t, pick(nightshift(t, "", line+"9999 -o json").Stdout, "[stage,changes]"), `["not merged",[]]`)

	// A checkout of a fork still knows the links to the nightlies' repository.
	checkout := &sandbox.Repository{Dir: t.TempDir()}
	tasktest.Must(checkout.Git("clone", "--quiet", sample.Repository.Dir, "."))
	tasktest.Must(checkout.Git("remote", "set-url", "origin", s.Git.URL+"/me/hypershift"))
	tasktest.Contains(t, output(t, line+sample.GitURL+"/pull/9355 --repo="+checkout.Dir), "is in the newest Accepted")

	is := s.Streams.Get(sandbox.SampleStream)
	for _, tag := range is.Spec.Tags {
		if tag.Name == accepted {
			tag.Annotations["release.openshift.io/konflux-release-acm"] = "accepted-118"
		}
	}
	s.Streams.Put(is)
	tasktest.Contains(t, output(t, line+"9355"), "yes, by the Release accepted-118")
	tasktest.Contains(t, output(t, line+"9300"), "may have been pruned", "no, but "+accepted+" holds it and was")

	byController := "contains 9355 --controller=" + s.Controller.URL
	tasktest.Contains(t, output(t, byController), "promoted        unknown")
	tasktest.Equal(t, pick(output(t, byController+" -o json"), "changes.0.firstAccepted.promoted"), "null")
}

// The controller shows no annotations, and the name of a git tag's build has no commit.
func TestContainsReadsTheImageOfATagBuild(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	const tag = "0.1.87-0.nightly-2026-10-02-175000"
	is := s.Streams.Get(sandbox.SampleStream)
	for i := range is.Spec.Tags {
		if strings.Contains(is.Spec.Tags[i].Name, "-148-") {
			is.Spec.Tags[i].Name = tag
		}
		if strings.Contains(is.Status.Tags[i].Tag, "-148-") {
			is.Status.Tags[i].Tag = tag
		}
	}
	s.Streams.Put(is)
	nightshift(t, "", "contains 9373 --controller="+s.Controller.URL).Failed(t, 1, "merged, but not adopted yet")
	s.Controller.Adopt(tag, sandbox.SampleNow.Add(-time.Hour), sandbox.JobsPassed)
	tasktest.Contains(t, output(t, "contains 9373 --controller="+s.Controller.URL), "first Accepted  "+tag)
}
