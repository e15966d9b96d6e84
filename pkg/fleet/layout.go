package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

type object = metav1.PartialObjectMetadata

var (
	managedClusters = kube.Resource[object](resources.ManagedClusters)
	addons          = kube.Resource[object](resources.Addons)
)

// Layout is a plan with the clusters that a hub has now.
type Layout struct {
	// Waves list all their clusters, and have no selector.
	Waves     []Wave `json:"waves"`
	OnFailure string `json:"onFailure"`
	// Unassigned are the hosting clusters that are in no wave.
	Unassigned []string `json:"unassigned"`
	Warnings   []string `json:"warnings,omitempty"`
}

// Clusters returns those of all waves, in order.
func (l Layout) Clusters() (clusters []string) {
	for _, wave := range l.Waves {
		clusters = append(clusters, wave.Clusters...)
	}
	return clusters
}

// HostingClusters lists the managed clusters that have hypershift-addon, by name.
func HostingClusters(ctx context.Context, hub *kube.Client) ([]string, error) {
	found, err := addons.ListNamed(ctx, hub, "hypershift-addon")
	if err != nil {
		return nil, fmt.Errorf("listing the hub's ManagedClusterAddOns: %w", err)
	}
	var names []string
	for _, addon := range found {
		if addon.DeletionTimestamp == nil {
			names = append(names, addon.Namespace)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Resolve gives each wave its clusters. A cluster that is not available stays in its wave, and so stops the rollout:
// to leave it out in silence would leave it behind.
func (p Plan) Resolve(ctx context.Context, hub *kube.Client) (Layout, error) {
	if err := p.check(); err != nil {
		return Layout{}, err
	}
	layout := Layout{OnFailure: cmp.Or(p.OnFailure, onFailureStop), Unassigned: []string{}}
	today, err := p.readHub(ctx, hub)
	if apierrors.IsForbidden(err) && !p.selects() {
		layout.Warnings = append(layout.Warnings, fmt.Sprintf("cannot tell whether a cluster is in no wave: %v", err))
	} else if err != nil {
		return Layout{}, err
	}
	taken := map[string]bool{}
	for _, wave := range p.Waves {
		if err := wave.checkNames(today); err != nil {
			return Layout{}, err
		}
		if wave = wave.takeClusters(today, taken); len(wave.Clusters) == 0 {
			return Layout{}, badSettings("wave %s is empty: no cluster with hypershift-addon is left for it, "+
				"so correct it or remove it", wave.Name)
		}
		layout.Waves = append(layout.Waves, wave)
	}
	unassigned := slices.DeleteFunc(today.hosting, func(name string) bool { return taken[name] })
	layout.Unassigned = append(layout.Unassigned, unassigned...)
	return layout, nil
}

// An inventory is the clusters that a hub has now.
type inventory struct {
	// listed is false if hosting, which is sorted, is not known.
	listed   bool
	hosting  []string
	labelsOf map[string]labels.Set
}

func (i inventory) lacks(cluster string) bool {
	_, has := slices.BinarySearch(i.hosting, cluster)
	return i.listed && !has
}

func (p Plan) selects() bool {
	return slices.ContainsFunc(p.Waves, func(wave Wave) bool { return wave.Selector != "" })
}

func (p Plan) readHub(ctx context.Context, hub *kube.Client) (today inventory, err error) {
	today.hosting, err = HostingClusters(ctx, hub)
	if today.listed = err == nil; err != nil || !p.selects() {
		return today, err
	}
	found, err := managedClusters.List(ctx, hub, "", "")
	if err != nil {
		return today, fmt.Errorf("listing the hub's ManagedClusters: %w", err)
	}
	today.labelsOf = map[string]labels.Set{}
	for _, cluster := range found {
		today.labelsOf[cluster.Name] = cluster.Labels
	}
	return today, nil
}

// checkNames refuses a misspelt name. In exclude, it would give the image to the very cluster that was meant.
func (w Wave) checkNames(today inventory) error {
	for _, name := range w.Exclude {
		if today.lacks(name) || (!today.listed && !slices.Contains(w.Clusters, name)) {
			advice := "correct it, or remove it if that cluster has left"
			if nearest, likely := words.Nearest(name, today.hosting); likely {
				advice = "did you mean " + nearest + "?"
			}
			return badSettings("wave %s excludes %s, which is no hosting cluster of this hub: %s", w.Name, name, advice)
		}
	}
	for _, name := range w.Clusters {
		if today.lacks(name) {
			return badSettings("wave %s names %s, but the hub has no ManagedClusterAddOn %[2]s/hypershift-addon: "+
				"check the cluster's name, and that this is its hub", w.Name, name)
		}
	}
	return nil
}

// takeClusters returns the wave with those clusters that are not taken, and takes them.
func (w Wave) takeClusters(today inventory, taken map[string]bool) Wave {
	candidates := slices.Clone(w.Clusters)
	if selector, _ := labels.Parse(w.Selector); !selector.Empty() {
		for _, name := range today.hosting {
			if set, managed := today.labelsOf[name]; managed && selector.Matches(set) {
				candidates = append(candidates, name)
			}
		}
	}
	resolved := Wave{Name: w.Name, Parallel: max(w.Parallel, 1), Soak: w.Soak}
	for _, name := range candidates {
		if !taken[name] && !slices.Contains(w.Exclude, name) {
			taken[name] = true
			resolved.Clusters = append(resolved.Clusters, name)
		}
	}
	return resolved
}
