package main

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestMain(m *testing.M) { tasktest.Main(m, main) }

func TestCount(t *testing.T) {
	run := func(data string) tasktest.Outcome {
		dir := tasktest.Dir(t, map[string]string{
			"snapshot.json": `{"components": [{"name": "operator"}]}`,
			"data.json":     data,
		})
		return tasktest.Run(t, nil, "--dataDir="+dir, "--snapshotPath=snapshot.json", "--dataPath=data.json")
	}
	outcome := run(`{}`)
	outcome.Succeeded(t)
	tasktest.Equal(t, outcome.Results["count"], "1")

	run(`{"nightshift": {"check-labels": {"minimum": 2}}}`).Failed(t, 1, "the admission asks for 2")
}
