package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/pkg/kube"
)

// prepareCatalogs returns once every catalog offers what is wanted, so that nothing is deleted that cannot come back.
func (r Resubscription) prepareCatalogs(ctx context.Context, j *journal) error {
	for _, o := range j.Operators {
		ref := o.Subscription.catalog()
		index := j.Indexes[ref.String()]
		if index != "" {
			if _, err := catalogSources.Patch(ctx, r.Hub, ref, map[string]map[string]string{"spec": {"image": index}}); err != nil {
				return fmt.Errorf("writing CatalogSource %s: %w", ref, err)
			}
		}
		err := await(ctx, r.Log, r.Timeout, func(ctx context.Context) (string, error) {
			if waitingFor, err := r.lookAtCatalog(ctx, ref, index); err != nil || waitingFor != "" {
				return waitingFor, err
			}
			return r.lookAtOffer(ctx, o.Subscription)
		})
		if err != nil && index != "" {
			return fmt.Errorf("%w; the catalog's index was %s", err, j.Catalogs[ref.String()])
		} else if err != nil {
			return err
		}
	}
	return nil
}

// lookAtCatalog does not take READY from the old pod for the new one's.
func (r Resubscription) lookAtCatalog(ctx context.Context, ref kube.Ref, index string) (waitingFor string, err error) {
	waitingFor = "CatalogSource " + ref.String() + " to be READY"
	catalog, err := catalogSources.Get(ctx, r.Hub, ref)
	if err != nil || catalog.Status.Connection.State != "READY" {
		return waitingFor, err
	} else if index == "" {
		return "", nil
	}
	servers, err := pods.List(ctx, r.Hub, ref.Namespace, "olm.catalogSource="+ref.Name)
	stale := slices.ContainsFunc(servers, func(pod corev1.Pod) bool {
		// Where OLM extracts an index's content, the index is an init container.
		serves := slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool { return c.Image == index })
		ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
		return !serves || !ready || catalog.Status.Connection.Time.Before(&pod.CreationTimestamp)
	})
	if err != nil || len(servers) == 0 || stale {
		return waitingFor + " with " + index, err
	}
	return "", nil
}

// lookAtOffer says what a Subscription's catalog lacks.
func (r Resubscription) lookAtOffer(ctx context.Context, s *subscription) (lack string, err error) {
	catalog := s.catalog()
	offers, err := packageManifests.List(ctx, r.Hub, catalog.Namespace, "catalog="+catalog.Name)
	if err != nil {
		return "", fmt.Errorf("listing the packages of catalog %s: %w", catalog, err)
	}
	for _, offer := range offers {
		if offer.Name != s.packageName() || offer.Status.CatalogNamespace != catalog.Namespace {
			continue
		}
		for _, channel := range offer.Status.Channels {
			if channel.Name != cmp.Or(s.spec("channel"), offer.Status.DefaultChannel) {
				continue
			}
			related := channel.Description.RelatedImages
			if offer.Name == mcePackage && len(related) > 0 && !slices.ContainsFunc(related, func(image string) bool { return sameImage(image, r.Image.String()) }) {
				return fmt.Sprintf("%s in catalog %s, whose %s does not carry it", r.Image, catalog, channel.Head), nil
			}
			return "", nil
		}
	}
	return fmt.Sprintf("the package %s, channel %s, in catalog %s", s.packageName(), cmp.Or(s.spec("channel"), "(default)"), catalog), nil
}
