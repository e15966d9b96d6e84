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
	layout := Layout{OnFailure: cmp.Or(p.OnFailure, Stop), Unassigned: []string{}}
	selects := slices.ContainsFunc(p.Waves, func(wave Wave) bool { return wave.Selector != "" })
	hosting, err := HostingClusters(ctx, hub)
	listed := err == nil
	if apierrors.IsForbidden(err) && !selects {
		layout.Warnings = append(layout.Warnings, fmt.Sprintf("cannot tell whether a cluster is in no wave: %v", err))
	} else if err != nil {
		return Layout{}, err
	}
	labelsOf := map[string]labels.Set{}
	if selects {
		found, err := managedClusters.List(ctx, hub, "", "")
		if err != nil {
			return Layout{}, fmt.Errorf("listing the hub's ManagedClusters: %w", err)
		}
		for _, cluster := range found {
			labelsOf[cluster.Name] = cluster.Labels
		}
	}

	taken := map[string]bool{}
	for _, wave := range p.Waves {
		for _, name := range wave.Exclude {
			if listed && !slices.Contains(hosting, name) {
				layout.Warnings = append(layout.Warnings,
					fmt.Sprintf("wave %s excludes %s, which is no hosting cluster of this hub", wave.Name, name))
			}
		}
		wave = wave.with(hosting, labelsOf, taken)
		if len(wave.Clusters) == 0 {
			return Layout{}, fmt.Errorf("wave %s is empty: no cluster with hypershift-addon is left for it, "+
				"so correct it or remove it", wave.Name)
		}
		for _, name := range wave.Clusters {
			if listed && !slices.Contains(hosting, name) {
				return Layout{}, fmt.Errorf("wave %s names %s, but the hub has no ManagedClusterAddOn %[2]s/hypershift-addon: "+
					"check the cluster's name, and that this is its hub", wave.Name, name)
			}
		}
		layout.Waves = append(layout.Waves, wave)
	}
	layout.Unassigned = append(layout.Unassigned, slices.DeleteFunc(hosting, func(n string) bool { return taken[n] })...)
	return layout, nil
}

// with returns the wave with those clusters that are not taken, and takes them.
func (w Wave) with(hosting []string, labelsOf map[string]labels.Set, taken map[string]bool) Wave {
	candidates := slices.Clone(w.Clusters)
	if selector, _ := labels.Parse(w.Selector); !selector.Empty() {
		for _, name := range hosting {
			if set, managed := labelsOf[name]; managed && selector.Matches(set) {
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
