package cisecret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// ErrAdministrator matches the refusal of a credential that can grant any right. Everyone who may start a pod in the
// tenant's namespace can read the Secret.
var ErrAdministrator = errors.New("it is an administrator's")

func (c *Credential) refuseAdministrator(ctx context.Context, use Use) error {
	refuse := func(client *kube.Client, namespace string) error {
		found, err := findAnswer(ctx, client, account.OfAdministrator.In(namespace), true)
		if found != nil {
			return fmt.Errorf("%w, as it can create RoleBindings in namespace %s of %s: give the %s an account of its own",
				ErrAdministrator, namespace, client.Server(), use.Purpose)
		}
		return err
	}
	errs := parallel.Each(use.namespaces(), rollout.AtOnce, func(namespace string) error {
		return refuse(c.CI, namespace)
	})
	if use.Purpose == Hub {
		contexts, _, _ := account.Contexts(c.text, c.policy) // proveHub has read them.
		errs = append(errs, parallel.Each(slices.Sorted(maps.Keys(contexts)), rollout.AtOnce, func(name string) error {
			return refuse(contexts[name], account.ReadOperator.Namespace)
		})...)
	}
	return cmp.Or(errs...)
}

// namespaces returns those of the streams, or those of the clusters on the hub.
func (u Use) namespaces() (all []string) {
	for _, stream := range u.Streams {
		all = append(all, stream.Namespace)
	}
	for _, cluster := range u.Clusters {
		all = append(all, cluster.Name)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Spare returns the risky rights that the credential has, and that its use does not need.
func (c *Credential) Spare(ctx context.Context, use Use) ([]kube.Permission, error) {
	var spare []account.Right
	for _, risky := range account.Risky(string(use.Purpose)) {
		risky.Verbs = slices.DeleteFunc(risky.Verbs, func(verb string) bool {
			return slices.ContainsFunc(use.Purpose.account().Needs, func(needed account.Right) bool {
				return needed.Resource == risky.Resource && slices.Contains(needed.Verbs, verb)
			})
		})
		spare = append(spare, risky)
	}
	// One cluster stands for a fleet, whose rights all come from one file.
	use.Clusters = use.Clusters[:min(len(use.Clusters), 1)]
	return c.holds(ctx, use, spare)
}

// holds returns the permissions, among those of some rights, that the credential has for a stream or a cluster.
func (c *Credential) holds(ctx context.Context, use Use, rights []account.Right) (held []kube.Permission, _ error) {
	places := use.Streams
	for _, cluster := range use.Clusters {
		places = append(places, kube.Ref{Namespace: cluster.Name})
	}
	asked := map[kube.Permission]bool{}
	for _, place := range places {
		for _, right := range rights {
			for _, permission := range onStream(right, place) {
				if asked[permission] {
					continue
				}
				asked[permission] = true
				found, err := findAnswer(ctx, c.CI, []kube.Permission{permission}, true)
				if err != nil {
					return nil, err
				}
				if found != nil {
					held = append(held, permission)
				}
			}
		}
	}
	return held, nil
}
