package konflux

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/logs"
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
	log := logs.OrDiscard(a.Log)
	refs, err := a.parse("Expected 'namespace/name'")
	if err != nil {
		return err
	}
	if refs.plan.Namespace != refs.release.Namespace {
		return fmt.Errorf("ReleasePlan namespace '%s' does not match Release namespace '%s'", refs.plan.Namespace, refs.release.Namespace)
	}
	if refs.snapshot.Namespace != refs.release.Namespace {
		return fmt.Errorf("Snapshot namespace '%s' does not match Release namespace '%s'", refs.snapshot.Namespace, refs.release.Namespace)
	}

	denied := map[string]kube.Permission{}
	for _, q := range []struct {
		name, verb, resource string
		ref                  kube.Ref
	}{
		{"CAN_I_READ_RELEASES", "get", Releases.Resource, refs.release},
		{"CAN_I_READ_RELEASEPLANS", "get", ReleasePlans.Resource, refs.plan},
		{"CAN_I_READ_RELEASEPLANADMISSIONS", "get", Admissions.Resource, refs.admission},
		{"CAN_I_READ_RELEASESERVICECONFIG", "get", Configs.Resource, refs.config},
		{"CAN_I_READ_SNAPSHOTS", "get", Snapshots.Resource, refs.snapshot},
		{"CAN_I_CREATE_INTERNALREQUESTS", "create", "internalrequests", kube.Ref{Namespace: refs.admission.Namespace}},
	} {
		if q.verb == "create" && !a.InternalServices {
			log.Infof("%s? skipped", q.name)
			continue
		}
		permission := kube.Permission{Verb: q.verb, Group: group, Resource: q.resource, Namespace: q.ref.Namespace, Name: q.ref.Name}
		allowed, err := cluster.Can(ctx, permission)
		switch {
		case err != nil:
			return fmt.Errorf("asking %s for %s: %w", cluster.Server(), q.name, err)
		case allowed:
			log.Infof("%s? yes", q.name)
		default:
			log.Infof("%s? no", q.name)
			denied[q.name] = permission
		}
	}
	if len(denied) == 0 {
		log.Info("Access to Release resources verified")
		return nil
	}
	names := slices.Sorted(maps.Keys(denied))
	var rules []string
	for _, name := range names {
		rules = append(rules, denied[name].Rule())
	}
	return fmt.Errorf("Cannot read or create required Release resources! Denied permission checks: %s. Grant the pipeline's service account: %s",
		strings.Join(names, ", "), strings.Join(rules, "; "))
}
