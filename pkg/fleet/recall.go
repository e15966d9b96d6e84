package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// Recall is Resolve for undo and clear. It uses the hub's records: a cluster is in the wave that changed it, whatever
// its labels are now. Only one that no wave has changed goes by today's plan. It refuses nothing but a wrong plan, and
// a hub that does not answer.
func (p Plan) Recall(ctx context.Context, hub *kube.Client) (Layout, error) {
	if err := p.check(); err != nil {
		return Layout{}, err
	}
	layout := Layout{OnFailure: cmp.Or(p.OnFailure, onFailureStop), Unassigned: []string{}}
	recorded, err := rollout.RecordedWaves(ctx, hub)
	if apierrors.IsForbidden(err) {
		layout.Warnings = append(layout.Warnings, fmt.Sprintf("cannot tell whether a cluster has left its wave: %v", err))
	} else if err != nil {
		return Layout{}, err
	}
	today, err := p.readHub(ctx, hub)
	if err != nil && recorded == nil {
		return Layout{}, err
	} else if err != nil {
		layout.Warnings = append(layout.Warnings, fmt.Sprintf("only the hub's records name the clusters: %v", err))
	}

	taken, changedBy := map[string]bool{}, map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		if slices.ContainsFunc(p.Waves, func(wave Wave) bool { return wave.Name == recorded[name] }) {
			taken[name], changedBy[recorded[name]] = true, append(changedBy[recorded[name]], name)
		}
	}
	for _, wave := range p.Waves {
		wave = wave.takeClusters(today, taken)
		wave.Clusters = slices.Concat(changedBy[wave.Name], slices.DeleteFunc(wave.Clusters, today.lacks))
		if len(wave.Clusters) > 0 {
			layout.Waves = append(layout.Waves, wave)
		}
	}
	// They may be another file's, so they are left alone.
	var others []string
	for _, name := range slices.Sorted(maps.Keys(recorded)) {
		if !taken[name] {
			others = append(others, fmt.Sprintf("%s (wave %s)", name, recorded[name]))
		}
	}
	if others != nil {
		layout.Warnings = append(layout.Warnings, fmt.Sprintf(
			"these waves leave out %s: if a wave was renamed, name its clusters with --cluster", words.List(others)))
	}
	if len(layout.Waves) == 0 {
		return Layout{}, reason.WrongCluster.Errorf("",
			"no wave has a cluster, now or in the hub's records: check that this is the hub")
	}
	return layout, nil
}
