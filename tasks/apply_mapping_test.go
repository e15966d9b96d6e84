package tasks_test

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const mappingKey = `"mapping": {"components": [{"name": "op"}, {"name": "gone"}]}`

// apply runs the task on a Snapshot of the components cli and op. It returns the Snapshot's spec before and after.
func apply(t *testing.T, data string, args ...string) (outcome tasktest.Outcome, before, after string) {
	t.Parallel()
	image := tasktest.Sandbox(t).Registry.Push("op", sandbox.Image{})
	before = fmt.Sprintf(`{"components": [{"name": "cli"}, {"name": "op", "containerImage": %q}]}`, image)
	dir := tasktest.Dir(t, map[string]string{"snapshot.json": before, "data.json": data})
	usual := []string{
		"--dataDir=" + dir, "--snapshotPath=snapshot.json", "--dataPath=data.json", "--failOnEmptyResult=true",
	}
	outcome = runTask(t, "apply-mapping", nil, append(usual, args...)...)
	if outcome.Code == 0 {
		tasktest.Equal(t, string(tasktest.ReadFile(t, dir, "snapshot.json.orig")), before)
	}
	return outcome, before, string(tasktest.ReadFile(t, dir, "snapshot.json"))
}

func TestApplyMapping_Maps(t *testing.T) {
	outcome, _, mapped := apply(t, "{"+mappingKey+"}")
	outcome.Succeeded(t, "WARNING: Dropped from the mapping")
	tasktest.Equal(t, outcome.Results, map[string]string{"mapped": "true", "sourceDataArtifact": ""})
	tasktest.Equal(t, gjson.Get(mapped, "components.#.[name,metadata.media_type]").Raw,
		`[["op","application/vnd.oci.image.config.v1+json"]]`)
}

func TestApplyMapping_ImagesNeedNotBeInspected(t *testing.T) {
	outcome, _, mapped := apply(t, "{"+mappingKey+"}", "--inspectImages=false")
	outcome.Succeeded(t)
	tasktest.Lacks(t, mapped, "metadata")
}

func TestApplyMapping_NoMappingKeepsTheSnapshot(t *testing.T) {
	for dataPath, phrase := range map[string]string{
		"data.json": "no mapping key",
		"absent":    "No data JSON file was found.",
	} {
		t.Run(phrase, func(t *testing.T) {
			outcome, before, after := apply(t, "{}", "--dataPath="+dataPath)
			outcome.Succeeded(t, phrase)
			tasktest.Equal(t, outcome.Results["mapped"], "false")
			tasktest.Equal(t, after, before)
		})
	}
}

func TestApplyMapping_FailureKeepsTheSnapshot(t *testing.T) {
	for reason, data := range map[string]string{
		"no-components":     `{"mapping": {"components": [{"name": "other"}]}}`,
		"unmatched-mapping": `{"nightshift": {"apply-mapping": {"strict": true}}, ` + mappingKey + "}",
		"bad-settings":      `{"mapping": {"compon`,
	} {
		t.Run(reason, func(t *testing.T) {
			outcome, before, after := apply(t, data)
			outcome.Refused(t, reason)
			tasktest.Equal(t, after, before)
		})
	}
}

func TestApplyMapping_MissingSnapshot(t *testing.T) {
	outcome, _, _ := apply(t, "{}", "--snapshotPath=absent")
	outcome.Refused(t, "bad-data", "absent")
}
