package bench

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const passedJob = `{ciConfigurationName: release-5.1-e2e-aks, state: Success, results: [{state: Success,
 startTime: "2026-10-02T00:00:00Z", humanProwResultsURL: "https://prow.example.com/view/gs/results/logs/job/1"}]},`

const acceptedPayload = `apiVersion: release.openshift.io/v1alpha1
kind: ReleasePayload
metadata: {namespace: hypershift, name: %s}
status: {conditions: [{type: PayloadAccepted, status: "True"}], informingJobResults: [%s]}`

// fillStream adds a nightly of each commit. Every tenth has been adopted and has a ReleasePayload with 27 jobs. The
// controller prunes the adopted, so a real stream has fewer of those.
func fillStream(s *sandbox.Sandbox, sample *sandbox.Sample, commits []string) {
	stream := s.Streams.Get(sandbox.SampleStream)
	origin := nightly.Origin{
		Release:    sample.References.Release,
		Component:  sandbox.SampleComponent,
		Repository: sample.GitURL,
	}
	for i, commit := range commits {
		origin.Revision = commit
		at := sandbox.SampleNow.Add(-time.Duration(i) * time.Hour)
		name := tasktest.Must(nightly.New(fmt.Sprintf("0.1.86-%d-g0bb9d28005", i), at)).String()
		annotations := origin.Annotations()
		if i%10 == 0 {
			maps.Copy(annotations, sandbox.Adoption(sandbox.SampleStream, at))
			s.CI.PutYAML(fmt.Sprintf(acceptedPayload, name, strings.Repeat(passedJob, 27)))
		} else {
			annotations["release.openshift.io/skipped"] = name
		}
		addTag(stream, name, sample.Image, annotations, at)
	}
	s.Streams.Put(stream)
}

func BenchmarkStatus(b *testing.B) {
	s, sample := tasktest.Sample(b)
	fillStream(s, sample, slices.Repeat([]string{sample.Repository.Tip()}, 2000))
	program := binary(b, "nightshift")
	kubeconfig := s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken))
	requests, _ := traffic(s, "ci")
	alone(b, func() cost {
		requests.Store(0)
		return measure(b, nil, program, "status", "--limit=0", "--kubeconfig="+kubeconfig)
	})
	b.ReportMetric(float64(requests.Load()), "requests")
}

// Both start with no clone, and list the last hundred commits of the main line.
func BenchmarkChangelog(b *testing.B) {
	s := tasktest.Sandbox(b)
	repository := tasktest.HyperShiftHistory(b)
	oc := tasktest.Witness(b, "oc")
	tasktest.Must(repository.Git("repack", "-adbq"))
	url := s.Git.Serve("openshift/hypershift", repository.Dir, sandbox.GitOptions{})
	program := binary(b, "nightshift")
	var images []string
	for _, revision := range []string{"main~100", "main"} {
		commit := tasktest.Must(repository.Git("rev-parse", revision))
		source := nightly.Source{Repository: url, Commit: commit}
		file := tasktest.Must(changelog.References("operator", "example.com/operator:"+commit, source, sandbox.SampleNow))
		image := sandbox.Image{Layers: []map[string][]byte{{nightly.ReferencesPath: file}}}
		images = append(images, s.Registry.Push("operator", image))
	}
	compare(b, map[string]func() cost{
		"ours": func() cost { return measure(b, nil, program, "changelog", images[0], images[1]) },
		"oc": func() cost {
			clones := "--changelog=" + b.TempDir()
			return measure(b, nil, oc, "adm", "release", "info", "--insecure", clones, images[0], images[1])
		},
	})
}

// It starts with no clone. The nightlies are the last thousand commits of the main line.
func BenchmarkContains(b *testing.B) {
	s, sample := tasktest.Sample(b)
	repository := tasktest.HyperShiftHistory(b)
	tasktest.Must(repository.Git("repack", "-adbq"))
	sample.GitURL = s.Git.Serve("openshift/history", repository.Dir, sandbox.GitOptions{})
	commits := strings.Fields(tasktest.Must(repository.Git("rev-list", "--first-parent", "-1000", "main")))
	fillStream(s, sample, commits)
	program := binary(b, "nightshift")
	kubeconfig := s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken))
	requests, _ := traffic(s, "git")
	alone(b, func() cost {
		requests.Store(0)
		return measure(b, nil, program, "contains", commits[499], "--kubeconfig="+kubeconfig)
	})
	b.ReportMetric(float64(requests.Load()), "git-requests")
}
