package bench

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// usualStatementKiB is the size of a real Konflux attestation.
const usualStatementKiB = 175

// statementOf pads a run's statement with tasks of 1 KiB each.
func statementOf(run sandbox.BuildRun, kib int) []byte {
	const step = `{"name": "step", "status": "Succeeded", "steps": [{"entryPoint": "%s"}]}, `
	steps := strings.Repeat(fmt.Sprintf(step, strings.Repeat("x", 1024-len(step)+2)), kib)
	return bytes.Replace(run.Statement(), []byte(`"tasks": [`), []byte(`"tasks": [`+steps), 1)
}

// The second size is just under the limit. The commit is the tip of its branch, so git only lists its refs.
func BenchmarkProvenance(b *testing.B) {
	for _, statementKiB := range []int{usualStatementKiB, 12<<10 - 4} {
		b.Run(fmt.Sprint(statementKiB, "KiB"), func(b *testing.B) {
			s, sample := tasktest.Sample(b)
			program, cosign := binary(b, "verify-provenance"), tasktest.Witness(b, "cosign")
			run := sandbox.BuildRun{Image: sample.Image, GitURL: sample.GitURL, Commit: sample.Repository.Tip()}
			chains := sandbox.NewChains(s.Registry)
			chains.Sign(run.Image)
			chains.Attest(run.Image, statementOf(run, statementKiB))

			component := snapshot.Component{Name: sandbox.SampleComponent, ContainerImage: run.Image}
			component.Source.Git = snapshot.Git{URL: run.GitURL, Revision: run.Commit}
			dir := tasktest.Dir(b, map[string]string{
				"snapshot.json": componentsJSON([]snapshot.Component{component}), "cosign.pub": chains.PublicKey(),
				"data.json": `{"nightshift": {"verify-provenance": ` + sample.ProvenanceSettings() + `}}`,
			})
			byCosign := func(args ...string) cost {
				return measure(b, nil, cosign, append(args, run.Image,
					"--key="+filepath.Join(dir, "cosign.pub"), "--insecure-ignore-tlog", "--new-bundle-format=false")...)
			}
			compare(b, map[string]func() cost{
				"ours": func() cost {
					return measure(b, nil, program, "--dataDir="+dir, "--snapshotPath=snapshot.json", "--dataPath=data.json",
						"--public-keys="+chains.PublicKey())
				},
				"cosign": func() cost { return byCosign("verify").plus(byCosign("verify-attestation", "--type=slsaprovenance02")) },
			})
		})
	}
}
