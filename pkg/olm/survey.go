package olm

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
)

// survey returns a new journal with what is installed on the hub.
func (r Resubscription) survey(ctx context.Context) (*journal, error) {
	if err := r.refuseOLMv1(ctx); err != nil {
		return nil, err
	}
	j := &journal{
		Format:   journalFormat,
		Server:   r.Hub.Server(),
		Catalogs: map[string]string{},
		Indexes:  map[string]string{},
	}
	for _, name := range []string{acmPackage, mcePackage} {
		s, err := r.findSubscription(ctx, name)
		if err != nil {
			return nil, err
		}
		if s == nil {
			continue
		}
		operator, err := r.surveyOperator(ctx, s)
		if err != nil {
			return nil, err
		}
		if err := r.saveCatalog(ctx, j, s.catalog()); err != nil {
			return nil, err
		}
		j.Operators = append(j.Operators, operator)
	}
	return j, nil
}

func (r Resubscription) refuseOLMv1(ctx context.Context) error {
	found, _ := extensions.List(ctx, r.Hub, "", "") // Most hubs lack the kind.
	for _, extension := range found {
		name := gjson.GetBytes(extension, "spec.source.catalog.packageName").Str
		if name == acmPackage || name == mcePackage {
			return fmt.Errorf("%s is installed by OLM v1, as a ClusterExtension, which has no Subscription to re-create", name)
		}
	}
	return nil
}

// findSubscription returns the one Subscription to a package. For ACM, that is nil on a hub that has only MCE.
func (r Resubscription) findSubscription(ctx context.Context, packageName string) (*subscription, error) {
	const advice = "if an earlier run deleted it, name that run's state file"
	found, err := subscriptionsTo(ctx, r.Hub, "", packageName)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 && packageName == acmPackage {
		installed, _ := hubs.List(ctx, r.Hub, "", "") // A hub without ACM lacks the kind.
		if len(installed) > 0 {
			return nil, fmt.Errorf("the hub has a MultiClusterHub, but no Subscription to %s: %s", packageName, advice)
		}
		return nil, nil
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("the hub has %d Subscriptions to %s, and must have one; %s", len(found), packageName, advice)
	}
	return &found[0], nil
}

func (r Resubscription) surveyOperator(ctx context.Context, s *subscription) (savedOperator, error) {
	found, err := serviceVersionsOf(ctx, r.Hub, s)
	if err != nil {
		return savedOperator{}, err
	}
	if len(found) != 1 {
		return savedOperator{}, fmt.Errorf(
			"%s has %d ClusterServiceVersions in %s, and must have one: let any upgrade finish",
			s.packageName(), len(found), s.Namespace)
	}
	installed := &found[0]
	if installed.Status.Phase != "Succeeded" && !r.Force {
		return savedOperator{}, fmt.Errorf(
			"ClusterServiceVersion %s is %s, not Succeeded: mend it first, or replace it by force",
			installed.Name, installed.Status.Phase)
	}
	// These are large, and the journal does not need them.
	installed.ManagedFields = nil
	installed.Annotations = nil
	return savedOperator{Subscription: s.fresh(), CSV: installed}, nil
}

// saveCatalog notes a catalog's index, unless the journal has one for it: the first is the one to go back to.
func (r Resubscription) saveCatalog(ctx context.Context, j *journal, ref kube.Ref) error {
	if _, saved := j.Catalogs[ref.String()]; saved {
		return nil
	}
	catalog, err := catalogSources.Get(ctx, r.Hub, ref)
	if err != nil {
		return fmt.Errorf("reading CatalogSource %s: %w", ref, err)
	}
	j.Catalogs[ref.String()] = catalog.Spec.Image
	return nil
}

// refresh saves the live Subscriptions again. Someone may have changed them to mend the last run.
func (r Resubscription) refresh(ctx context.Context, j *journal) error {
	for i, o := range j.Operators {
		live, err := subscriptionsTo(ctx, r.Hub, o.Subscription.Namespace, o.Subscription.packageName())
		if err != nil {
			return err
		}
		if len(live) != 1 {
			continue
		}
		j.Operators[i].Subscription = live[0].fresh()
		if err := r.saveCatalog(ctx, j, live[0].catalog()); err != nil {
			return err
		}
	}
	return nil
}
