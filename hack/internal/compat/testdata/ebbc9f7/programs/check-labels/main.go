// Command check-labels counts the components of a release.
package main

import (
	"context"
	"fmt"

	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/datadir"
)

type step struct {
	params struct {
		SnapshotPath string `name:"snapshotPath" help:"The path of the mapped snapshot within dataDir."`
		DataPath     string `name:"dataPath" help:"The path of the merged data."`
		datadir.Source
	}
	settings struct {
		Minimum int `json:"minimum" default:"1" help:"Fail with fewer components than this."`
	}
	results struct {
		Count int `name:"count" help:"The number of components."`
	}
}

func main() {
	t := new(step)
	task.Main(task.Spec{
		Name:     "check-labels",
		Summary:  "Counts the components of a release.",
		Params:   &t.params,
		Settings: &t.settings,
		Results:  &t.results,
		Run:      t.run,
	})
}

func (t *step) run(ctx context.Context, env *task.Env) error {
	dir, err := t.params.Restore(ctx, env)
	if err != nil {
		return err
	}
	components, err := dir.Components(t.params.SnapshotPath)
	if err != nil {
		return err
	}
	if err := dir.LoadSettings(t.params.DataPath); err != nil {
		return err
	}
	t.results.Count = len(components)
	if t.results.Count < t.settings.Minimum {
		return fmt.Errorf("the snapshot has %d components, and the admission asks for %d: map more, or lower minimum",
			t.results.Count, t.settings.Minimum)
	}
	env.Log.Infof("Components: %d", t.results.Count)
	return nil
}
