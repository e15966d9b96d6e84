package olm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	olmsemver "github.com/blang/semver/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

const (
	// subscriptionAnnotation, on the MultiClusterHub, holds fields for the spec of MCE's Subscription.
	subscriptionAnnotation = "installer.open-cluster-management.io/mce-subscription-spec"
	marketplaceNamespace   = "openshift-marketplace"
)

// Each annotation also has an older name.
var (
	hubPauses    = []string{"installer.open-cluster-management.io/pause", "mch-pause"}
	enginePauses = []string{"installer.multicluster.openshift.io/pause", "pause"}
)

// pausedBy returns the one of the annotations that pauses the installation, or "".
func (i installation) pausedBy(annotations []string) string {
	for _, name := range annotations {
		if strings.EqualFold(i.Annotations[name], "true") {
			return name
		}
	}
	return ""
}

// checkEngineReturns refuses a hub on which MCE, once deleted, would not come back with the image and install it.
// pending has the indexes that their catalogs may not serve yet.
func (r Resubscription) checkEngineReturns(ctx context.Context, j *journal, pending map[string]string) error {
	if err := r.refusePausedEngine(ctx); err != nil {
		return err
	}
	if !j.hasACM() {
		return nil
	}
	saved := j.engine().Subscription
	next, obstacle, err := r.predictSubscription(ctx, saved)
	if err != nil {
		return err
	}
	if obstacle != "" {
		return fmt.Errorf("ACM would not bring MCE back, because %s", obstacle)
	}
	// A new index can change ACM's choice, so Run checks this again before it deletes.
	if pending[saved.catalog().String()] != "" || pending[next.catalog().String()] != "" {
		return nil
	}
	missing, err := r.lookAtOffer(ctx, next)
	if err != nil || missing == "" {
		return err
	}
	return fmt.Errorf("ACM would take MCE from catalog %s, and this is missing: %s; name the right catalog in the "+
		"MultiClusterHub's annotation %s", next.catalog(), missing, subscriptionAnnotation)
}

func (r Resubscription) refusePausedEngine(ctx context.Context) error {
	if r.Force {
		return nil
	}
	found, err := engines.List(ctx, r.Hub, "", "")
	if err != nil {
		return fmt.Errorf("listing the MultiClusterEngines: %w", err)
	}
	for _, engine := range found {
		if pause := engine.pausedBy(enginePauses); pause != "" {
			return fmt.Errorf("MultiClusterEngine %s is paused, so no cluster would get the image: remove its annotation %s",
				engine.Name, pause)
		}
	}
	return nil
}

// predictSubscription returns the Subscription that ACM's operator would make in place of MCE's. If it would make
// none, obstacle says why, and what to do.
func (r Resubscription) predictSubscription(
	ctx context.Context, saved *subscription,
) (next *subscription, obstacle string, err error) {
	found, err := hubs.List(ctx, r.Hub, "", "")
	if err != nil {
		return nil, "", fmt.Errorf("listing the MultiClusterHubs: %w", err)
	}
	if len(found) == 0 || found[0].DeletionTimestamp != nil {
		return nil, "the MultiClusterHub is missing or is being deleted: create one first", nil
	}
	hub := found[0]
	if pause := hub.pausedBy(hubPauses); pause != "" {
		return nil, fmt.Sprintf("MultiClusterHub %s is paused: remove its annotation %s", kube.RefOf(&hub), pause), nil
	}
	var chosen struct{ Source, SourceNamespace, Channel string }
	if err := json.Unmarshal([]byte(cmp.Or(hub.Annotations[subscriptionAnnotation], "{}")), &chosen); err != nil {
		return nil, fmt.Sprintf("the annotation %s of MultiClusterHub %s is not a Subscription's spec in JSON: %v",
			subscriptionAnnotation, kube.RefOf(&hub), err), nil
	}

	// ACM's own channel is built into its operator. The Subscription that it last wrote is the best sign of it.
	next = saved.fresh()
	next.setSpec("channel", cmp.Or(chosen.Channel, saved.spec("channel")))
	catalog := kube.Ref{Namespace: marketplaceNamespace, Name: chosen.Source}
	if chosen.Source == "" {
		best, err := r.bestCatalogs(ctx, saved.spec("channel"))
		switch {
		case err != nil:
			return nil, "", err
		case len(best) == 0:
			return next, "", nil // No catalog has the channel, which the check of the offer reports.
		case len(best) > 1:
			return nil, describeTie(best), nil
		}
		catalog = best[0]
	}
	next.setSpec("source", catalog.Name)
	next.setSpec("sourceNamespace", cmp.Or(chosen.SourceNamespace, catalog.Namespace))
	return next, "", nil
}

func (s *subscription) setSpec(key, value string) { s.Spec[key], _ = json.Marshal(value) }

func describeTie(catalogs []kube.Ref) string {
	var names []string
	for _, catalog := range catalogs {
		names = append(names, catalog.String())
	}
	slices.Sort(names)
	return fmt.Sprintf("the catalogs %s offer the same version of MCE at the same priority: raise spec.priority of one, "+
		"or name it in the MultiClusterHub's annotation %s", words.List(names), subscriptionAnnotation)
}

// A candidate is a catalog that has MCE's channel.
type candidate struct {
	catalog  kube.Ref
	version  olmsemver.Version
	priority int
}

// compare ranks as ACM's operator does: by the version at the head of the channel, and then by priority.
func (c candidate) compare(other candidate) int {
	return cmp.Or(c.version.Compare(other.version), cmp.Compare(c.priority, other.priority))
}

// bestCatalogs returns the catalogs that share the first rank for a channel of MCE.
func (r Resubscription) bestCatalogs(ctx context.Context, channel string) (best []kube.Ref, err error) {
	candidates, err := r.candidatesFor(ctx, channel)
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	first := slices.MaxFunc(candidates, candidate.compare)
	for _, c := range candidates {
		if c.compare(first) == 0 && !slices.Contains(best, c.catalog) {
			best = append(best, c.catalog)
		}
	}
	return best, nil
}

func (r Resubscription) candidatesFor(ctx context.Context, channel string) (candidates []candidate, err error) {
	isEngine := func(offer *packageManifest) bool { return offer.Name == mcePackage }
	offers, err := packageManifests.Select(ctx, r.Hub, "", "", isEngine)
	if err != nil {
		return nil, fmt.Errorf("listing the catalogs that offer %s: %w", mcePackage, err)
	}
	for _, offer := range offers {
		for _, offered := range offer.Status.Channels {
			version, unreadable := olmsemver.Parse(offered.Description.Version)
			if offered.Name != channel || unreadable != nil {
				continue
			}
			ref := kube.Ref{Namespace: offer.Status.CatalogNamespace, Name: offer.Status.Catalog}
			catalog, err := catalogSources.Get(ctx, r.Hub, ref)
			if apierrors.IsNotFound(err) {
				continue // Its packages outlast it for a while.
			}
			if err != nil {
				return nil, fmt.Errorf("reading CatalogSource %s: %w", ref, err)
			}
			candidates = append(candidates, candidate{catalog: ref, version: version, priority: catalog.Spec.Priority})
		}
	}
	return candidates, nil
}
