package bench

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

func componentsJSON(components []snapshot.Component) string {
	return `{"components": ` + string(tasktest.Must(json.Marshal(components))) + `}`
}

// built pushes n images with twenty labels each, to n repositories.
func built(s *sandbox.Sandbox, n int) (components []snapshot.Component) {
	for i := range n {
		name := fmt.Sprint("component-", i)
		labels := map[string]string{}
		for l := range 20 {
			labels[fmt.Sprint("com.example.label-", l)] = "the value of a label of " + name
		}
		components = append(components, snapshot.Component{
			Name: name, ContainerImage: s.Registry.Push("tenant/"+name, sandbox.Image{Labels: labels}),
			Destination: sandbox.SampleStream.String(), ReleaseVersion: fmt.Sprint("0.0.", i),
		})
	}
	return components
}

func BenchmarkApplyMapping(b *testing.B) {
	for _, c := range []struct {
		n       int
		latency time.Duration
	}{{300, 0}, {300, 50 * time.Millisecond}, {3000, 0}} {
		b.Run(fmt.Sprintf("%d+%s", c.n, c.latency), func(b *testing.B) {
			s, program := tasktest.Sandbox(b), binary(b, "apply-mapping")
			spec := componentsJSON(built(s, c.n))
			delay(s, c.latency)
			alone(b, func() cost {
				dir := tasktest.Dir(b, map[string]string{"snapshot.json": spec, "data.json": `{"mapping": ` + spec + `}`})
				return measure(b, nil, program, "--dataDir="+dir, "--snapshotPath=snapshot.json", "--dataPath=data.json")
			})
		})
	}
}

func BenchmarkFirstTasks(b *testing.B) {
	s, sample := tasktest.Sample(b)
	env := []string{"KUBECONFIG=" + s.WriteFile("kubeconfig", s.Konflux.Kubeconfig(sandbox.AdminToken))}
	args := tasktest.ReferenceArgs(sample.References)
	verify, collect := binary(b, "verify-access"), binary(b, "collect-data")
	compare(b, map[string]func() cost{
		"verify-access": func() cost { return measure(b, env, verify, args...) },
		"collect-data":  func() cost { return measure(b, env, collect, append(args, "--dataDir="+b.TempDir())...) },
	})
}

// tagImage returns a run of the task that starts from an empty stream.
func tagImage(b *testing.B, s *sandbox.Sandbox, components []snapshot.Component) func() cost {
	program := binary(b, "tag-image")
	kubeconfig := s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken))
	dir := tasktest.Dir(b, map[string]string{
		"snapshot.json": componentsJSON(components),
		"data.json":     "{}",
		"release.json":  `{"metadata": {"namespace": "tenant", "name": "release"}}`,
	})
	return func() cost {
		s.Streams.Watch(sandbox.SampleStream, "") // Components may share only a stream that is not watched.
		return measure(b, nil, program, "--dataDir="+dir, "--snapshotPath=snapshot.json", "--dataPath=data.json",
			"--releasePath=release.json", "--snapshotName=snap", "--ci-kubeconfig="+kubeconfig)
	}
}

func BenchmarkTagImage(b *testing.B) {
	b.Run("20", func(b *testing.B) {
		s, oc := tasktest.Sandbox(b), tasktest.Witness(b, "oc")
		components := built(s, 20)
		kubeconfig := s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken))
		ocTag := func() (total cost) {
			for _, component := range components {
				one := measure(b, nil, oc, "--kubeconfig="+kubeconfig, "tag", "--source=docker",
					"--reference-policy=source", "--import-mode=PreserveOriginal",
					component.ContainerImage, "hypershift/by-oc:"+component.Name)
				total = total.plus(one)
			}
			return total
		}
		compare(b, map[string]func() cost{"ours": tagImage(b, s, components), "oc": ocTag})
	})
	b.Run("1000", func(b *testing.B) {
		s := tasktest.Sandbox(b)
		alone(b, tagImage(b, s, built(s, 1000)))
	})
}

// Ours is the whole of tag-image, and git's is a fetch and a describe.
func BenchmarkDescribe(b *testing.B) {
	s, repository := tasktest.Sandbox(b), tasktest.HyperShiftHistory(b)
	tasktest.Must(repository.Git("repack", "-adbq")) // as a forge keeps it
	components := built(s, 1)
	git := snapshot.Git{
		URL:      s.Git.Serve("hypershift", repository.Dir, sandbox.GitOptions{}),
		Revision: tasktest.Must(repository.Git("rev-parse", "main")),
	}
	components[0].ReleaseVersion = ""
	components[0].Source.Git = git
	_, sent := traffic(s, "git")
	sizes := map[string]int64{}
	counted := func(name string, run func() cost) func() cost {
		return func() cost {
			spent := run()
			sizes[name] = sent.Swap(0)
			return spent
		}
	}
	const fetchAndDescribe = `cd "$0"; git init -q --bare; git remote add origin "$1"
		git fetch -q --filter=tree:0 --tags origin "$2"; git describe --tags --abbrev=10 "$2"`
	byGit := func() cost { return measure(b, nil, "sh", "-ec", fetchAndDescribe, b.TempDir(), git.URL, git.Revision) }
	compare(b, map[string]func() cost{"ours": counted("ours", tagImage(b, s, components)), "git": counted("git", byGit)})
	for name, size := range sizes {
		b.ReportMetric(float64(size), name+"-bytes")
	}
}

func BenchmarkOverrideCheck(b *testing.B) {
	program, s := binary(b, "cpo-override-check"), tasktest.Sandbox(b)
	run := func(file string, args ...string) func(*testing.B) {
		args = append(args, "--file="+s.WriteFile(rand.Text(), []byte(file)))
		return func(b *testing.B) { alone(b, func() cost { return measure(b, nil, program, args...) }) }
	}
	for _, n := range []int{2000, 20_000} {
		file := "platforms:\n  aws:\n    overrides:\n"
		for i := range n {
			file += fmt.Sprintf("    - {version: 4.%d.%d, cpoImage: example.com/cpo@sha256:%064d}\n", i/20, i%20, i/20)
		}
		b.Run(fmt.Sprint(n), run(file, "--offline"))
	}

	file := string(tasktest.ReadFile(b, tasktest.PublicData(b, "cpo/3ee9615567.yaml")))
	b.Run("real-offline", run(file, "--offline"))
	// Each real image is replaced with one in the sandbox.
	local := map[string]string{}
	file = regexp.MustCompile(`cpoImage: \S+`).ReplaceAllStringFunc(file, func(line string) string {
		if local[line] == "" {
			local[line] = "cpoImage: " + s.Registry.Push(fmt.Sprint("cpo", len(local)), sandbox.CPOImage("4.20"))
		}
		return local[line]
	})
	s.Registry.RequireLogin("user", "secret")
	delay(s, 100*time.Millisecond)
	login := s.WriteFile("auth", sandbox.AuthFile(s.Registry.Host, "user", "secret"))
	b.Run("real+100ms", run(file, "--fail-on=error", "--rules=unverified=error", "--authfile="+login))
}
