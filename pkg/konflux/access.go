package konflux

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
)

// AccessCheck asks whether a pipeline may read the objects of its release.
type AccessCheck struct {
	References
	// InternalServices also requires the right to create InternalRequests.
	InternalServices bool
	Log              logrus.FieldLogger
}

// Run returns one error that lists every denied permission, each with the rule that would grant it.
func (a AccessCheck) Run(ctx context.Context, cluster *kube.Client) error {
	if cluster == nil {
		return errors.New("konflux.AccessCheck needs a cluster")
	}
	log := jobspec.Logger(a.Log)
	refs, err := a.parse("Expected 'namespace/name'")
	if err != nil {
		return err
	}
	if err := refs.checkNamespaces(); err != nil {
		return reason.BadReferences.About("", err)
	}

	denied := map[string]kube.Permission{}
	for _, review := range refs.accessReviews() {
		if review.permission.Resource == internalRequests && !a.InternalServices {
			log.Infof("%s? skipped", review.name)
			continue
		}
		allowed, err := cluster.Can(ctx, review.permission)
		switch {
		case err != nil:
			return fmt.Errorf("asking %s for %s: %w", cluster.Server(), review.name, err)
		case allowed:
			log.Infof("%s? yes", review.name)
		default:
			log.Infof("%s? no", review.name)
			denied[review.name] = review.permission
		}
	}
	if len(denied) > 0 {
		return reason.Forbidden.About(cluster.Server(), deniedError(denied))
	}
	log.Info("Access to Release resources verified")
	return nil
}

func (r refs) checkNamespaces() error {
	const mismatch = "%s namespace '%s' does not match Release namespace '%s'"
	if r.plan.Namespace != r.release.Namespace {
		return fmt.Errorf(mismatch, "ReleasePlan", r.plan.Namespace, r.release.Namespace)
	}
	if r.snapshot.Namespace != r.release.Namespace {
		return fmt.Errorf(mismatch, "Snapshot", r.snapshot.Namespace, r.release.Namespace)
	}
	return nil
}

const internalRequests = "internalrequests"

// An accessReview is one permission to ask about, under the name that Konflux's own task logs for it.
type accessReview struct {
	name       string
	permission kube.Permission
}

func (r refs) accessReviews() []accessReview {
	get := func(resource string, ref kube.Ref) kube.Permission {
		return kube.Permission{Verb: "get", Group: group, Resource: resource, Namespace: ref.Namespace, Name: ref.Name}
	}
	create := kube.Permission{Verb: "create", Group: group, Resource: internalRequests, Namespace: r.admission.Namespace}
	return []accessReview{
		{"CAN_I_READ_RELEASES", get(Releases.Resource, r.release)},
		{"CAN_I_READ_RELEASEPLANS", get(ReleasePlans.Resource, r.plan)},
		{"CAN_I_READ_RELEASEPLANADMISSIONS", get(Admissions.Resource, r.admission)},
		{"CAN_I_READ_RELEASESERVICECONFIG", get(Configs.Resource, r.config)},
		{"CAN_I_READ_SNAPSHOTS", get(Snapshots.Resource, r.snapshot)},
		{"CAN_I_CREATE_INTERNALREQUESTS", create},
	}
}

func deniedError(denied map[string]kube.Permission) error {
	names := slices.Sorted(maps.Keys(denied))
	var rules []string
	for _, name := range names {
		rules = append(rules, denied[name].Rule())
	}
	return fmt.Errorf("Cannot read or create required Release resources! Denied permission checks: %s. "+
		"Grant the pipeline's service account: %s", strings.Join(names, ", "), strings.Join(rules, "; "))
}
