// Package fleet decides which clusters get an image, and in which order. Plan is a file of waves, Settings are an
// admission's, and Job is a whole rollout, from those to the last cluster. The engine is in package rollout.
package fleet

import (
	"context"

	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// Rollout is one image on its way through a Layout. It needs Override.Hub and Layout.
type Rollout struct {
	Override rollout.Override
	Layout   Layout
	Options  rollout.Options
}

// Run returns a result for every cluster once it has begun, also with an error.
func (r Rollout) Run(ctx context.Context, image rollout.Image) ([]rollout.Result, error) {
	if err := (jobspec.Required{"Layout": len(r.Layout.Waves) > 0}).Check("fleet.Rollout"); err != nil {
		return nil, err
	}
	r.Options.UndoOnFailure = r.Layout.OnFailure == onFailureUndo
	return rollout.Apply{Override: r.Override, Options: r.Options}.Run(ctx, image, r.Layout.RolloutWaves()...)
}

// RolloutWaves returns the waves as package rollout takes them.
func (l Layout) RolloutWaves() (waves []rollout.Wave) {
	for _, w := range l.Waves {
		waves = append(waves, rollout.Wave{Name: w.Name, Clusters: w.Clusters, Parallel: w.Parallel, Soak: w.Soak.Duration})
	}
	return waves
}
