package olm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/pkg/internal/operand"
	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

// prepareCatalogs returns once every catalog offers what is wanted, so that nothing is deleted that cannot come back.
func (r Resubscription) prepareCatalogs(ctx context.Context, j *journal) error {
	for _, o := range j.Operators {
		ref := o.Subscription.catalog()
		index := j.Indexes[ref.String()]
		if index != "" {
			patch := map[string]map[string]string{"spec": {"image": index}}
			if _, err := catalogSources.Patch(ctx, r.Hub, ref, patch); err != nil {
				return fmt.Errorf("writing CatalogSource %s: %w", ref, err)
			}
		}
		err := poll.Await(ctx, r.Log, r.Timeout, func(ctx context.Context) (string, error) {
			if waitingFor, err := r.lookAtCatalog(ctx, ref, index); err != nil || waitingFor != "" {
				return waitingFor, err
			}
			return r.lookAtOffer(ctx, o.Subscription)
		})
		if err != nil && index != "" {
			return fmt.Errorf("%w; the catalog's index was %s", err, j.Catalogs[ref.String()])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lookAtCatalog returns "" once a catalog is READY. Given an index, it also looks at the catalog's pods, because the
// old pod keeps the catalog READY until the new one is up.
func (r Resubscription) lookAtCatalog(ctx context.Context, ref kube.Ref, index string) (waitingFor string, err error) {
	waitingFor = "CatalogSource " + ref.String() + " to be READY"
	catalog, err := catalogSources.Get(ctx, r.Hub, ref)
	if err != nil || catalog.Status.Connection.State != "READY" {
		return waitingFor, err
	}
	if index == "" {
		return "", nil
	}
	waitingFor += " with " + index
	servers, err := resources.Pods.List(ctx, r.Hub, ref.Namespace, "olm.catalogSource="+ref.Name)
	if err != nil || len(servers) == 0 {
		return waitingFor, err
	}
	for _, pod := range servers {
		connectedToOlderPod := catalog.Status.Connection.Time.Before(&pod.CreationTimestamp)
		if connectedToOlderPod || !servesIndex(pod, index) {
			return waitingFor, nil
		}
	}
	return "", nil
}

func servesIndex(pod corev1.Pod, index string) bool {
	// Where OLM extracts an index's content, the index is an init container.
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	hasIndex := slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Image == index })
	isReady := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	return hasIndex && isReady
}

// lookAtOffer returns what a Subscription's catalog lacks: the package, the channel or the image. If it lacks nothing,
// that is "".
func (r Resubscription) lookAtOffer(ctx context.Context, s *subscription) (missing string, err error) {
	catalog := s.catalog()
	offers, err := packageManifests.List(ctx, r.Hub, catalog.Namespace, "catalog="+catalog.Name)
	if err != nil {
		return "", fmt.Errorf("listing the packages of catalog %s: %w", catalog, err)
	}
	channel, found := s.channelAmong(offers)
	if !found {
		name := cmp.Or(s.spec("channel"), "(default)")
		return fmt.Sprintf("the package %s, channel %s, in catalog %s", s.packageName(), name, catalog), nil
	}
	// Only MCE carries the image, and a catalog need not list related images.
	related := channel.Description.RelatedImages
	if s.packageName() != mcePackage || len(related) == 0 {
		return "", nil
	}
	if !slices.ContainsFunc(related, func(image string) bool { return operand.Same(image, r.Image.String()) }) {
		return fmt.Sprintf("%s in catalog %s, whose %s does not carry it", r.Image, catalog, channel.Head), nil
	}
	return "", nil
}

// channelAmong returns the channel that the Subscription follows.
func (s *subscription) channelAmong(offers []packageManifest) (channel packageChannel, found bool) {
	for _, offer := range offers {
		if offer.Name != s.packageName() || offer.Status.CatalogNamespace != s.catalog().Namespace {
			continue
		}
		for _, channel := range offer.Status.Channels {
			if channel.Name == cmp.Or(s.spec("channel"), offer.Status.DefaultChannel) {
				return channel, true
			}
		}
	}
	return packageChannel{}, false
}
