package main

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestMain(m *testing.M) { tasktest.Main(m, main) }

func TestApplyMapping(t *testing.T) {
	s := tasktest.RealisticSandbox(t)
	spec := fmt.Sprintf(`{"components": [{"name": "cli"}, {"name": "op", "containerImage": %q}]}`, s.Registry.Push("op", sandbox.Image{}))
	run := func(data string, args ...string) (tasktest.Outcome, string) {
		dir := tasktest.Dir(t, map[string]string{"snapshot.json": spec, "data.json": data})
		outcome := tasktest.Run(t, nil, append([]string{"--dataDir=" + dir, "--snapshotPath=snapshot.json", "--dataPath=data.json", "--failOnEmptyResult=true"}, args...)...)
		if outcome.Code == 0 {
			tasktest.Equal(t, string(tasktest.ReadFile(t, dir, "snapshot.json.orig")), spec)
		}
		return outcome, string(tasktest.ReadFile(t, dir, "snapshot.json"))
	}
	const mapping = `{"mapping": {"components": [{"name": "op"}, {"name": "gone"}]}}`

	outcome, mapped := run(mapping)
	outcome.Succeeded(t, "WARNING: Dropped from the mapping")
	tasktest.Equal(t, outcome.Results, map[string]string{"mapped": "true", "sourceDataArtifact": ""})
	tasktest.Equal(t, gjson.Get(mapped, "components.#.[name,metadata.media_type]").Raw, `[["op","application/vnd.oci.image.config.v1+json"]]`)
	_, mapped = run(mapping, "--inspectImages=false")
	tasktest.Lacks(t, mapped, "metadata")

	for arg, phrase := range map[string]string{"--dataPath=data.json": "no mapping key", "--dataPath=absent": "No data JSON file was found."} {
		outcome, mapped = run(`{}`, arg)
		outcome.Succeeded(t, phrase)
		tasktest.Equal(t, [2]string{outcome.Results["mapped"], mapped}, [2]string{"false", spec})
	}
	for data, complaint := range map[string]string{
		`{"mapping": {"components": [{"name": "other"}]}}`:                   "Resulting snapshot contains 0 components",
		`{"nightshift": {"apply-mapping": {"strict": true}}, ` + mapping[1:]: "the Snapshot lacks: gone",
		mapping[:20]: "reading the admission's data",
	} {
		outcome, mapped = run(data)
		outcome.Failed(t, 1, complaint)
		tasktest.Equal(t, mapped, spec)
	}
}
