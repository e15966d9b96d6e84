package delivery_test

import (
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/delivery"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestClusters(t *testing.T) {
	t.Parallel()
	s, repository := tasktest.Sandbox(t), history(t)
	commits := repository.Commits
	sample := &sandbox.Sample{GitURL: s.Git.URL + "/operator"}
	built := func(commit string) string { return sample.PushOperator(s.Registry, commit) }
	byTag := s.Registry.Host + "/tenant/" + sandbox.SampleComponent + ":" + commits[1]
	gone := func(digit string) string { return s.Registry.Host + "/operator@sha256:" + strings.Repeat(digit, 64) }
	nameOf := func(commit string) string { return "0.1.0-1-g" + commit[:10] + ".nightly-2026-10-01-202000" }
	nightlies := streamOf(commits, "7A")
	nightlies.Nightlies[0].Image = "mirror.invalid/operator@sha256:" + strings.Repeat("7", 64)

	runs := func(image string) delivery.Deployment { return delivery.Deployment{Running: image, RolledOut: true} }
	recorded := func(requested, tag, running string) delivery.Deployment {
		return delivery.Deployment{Requested: requested, Nightly: tag, Running: running, RolledOut: true}
	}
	type expectation struct {
		status delivery.Deployment
		state  lineage.State
		detail string
	}
	cases := map[string]expectation{
		"in the stream":           {runs(gone("7")), lineage.Held, ""},
		"pruned":                  {runs(built(commits[1])), lineage.Held, ""},
		"too old":                 {runs(built(commits[0])), lineage.Absent, ""},
		"reverted":                {runs(built(commits[4])), lineage.Reverted, "#3 takes it out"},
		"back in":                 {runs(built(commits[5])), lineage.Held, ""},
		"a release branch":        {runs(built(commits[2])), lineage.Unknown, "#2 of another branch"},
		"another repository":      {runs(built(strings.Repeat("e", 40))), lineage.Unknown, "the repository lacks"},
		"gone, but recorded":      {recorded(gone("1"), nameOf(commits[1]), gone("1")), lineage.Held, ""},
		"gone, and reverted":      {recorded(gone("4"), nameOf(commits[4]), gone("4")), lineage.Reverted, "#3"},
		"gone":                    {runs(gone("2")), lineage.Unknown, "the commit of its image is not known"},
		"requested, not running":  {recorded(gone("7"), nameOf(commits[7]), built(commits[0])), lineage.Absent, ""},
		"requested, another gone": {recorded(gone("7"), nameOf(commits[7]), gone("3")), lineage.Unknown, "not known"},
		"named by a tag":          {runs(byTag), lineage.Unknown, "may have moved"},
		"not rolled out":          {delivery.Deployment{Running: gone("7")}, lineage.Unknown, "has not rolled out"},
		"out of reach":            {delivery.Deployment{Requested: gone("7"), Unseen: "no way"}, lineage.Unknown, "no way"},
	}
	tracker := local(repository.Dir)
	tracker.Registry = tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
	for name, c := range cases {
		c.status.Cluster = name
		tracker.Clusters = append(tracker.Clusters, c.status)
	}
	report := track(t, tracker, nightlies, "A-1")
	tasktest.NoError(t, report.Err())
	tasktest.Equal(t, len(report.Clusters), len(cases))
	for _, got := range report.Clusters {
		if want := cases[got.Name]; got.State != want.state || !strings.Contains(got.Detail, want.detail) {
			t.Errorf("got %+v, want %s: %s", got, want.state, want.detail)
		}
	}

	tracker.Registry, tracker.Clusters = nil, []delivery.Deployment{runs(gone("7")), runs(gone("2"))}
	for name, want := range map[string]lineage.State{"#99": lineage.Absent, "0123456789": lineage.Unknown} {
		clusters := track(t, tracker, nightlies, name).Clusters
		tasktest.Equal(t, []lineage.State{clusters[0].State, clusters[1].State}, []lineage.State{want, lineage.Unknown})
	}
}
