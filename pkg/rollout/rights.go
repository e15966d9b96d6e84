package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

// An answer about rights that takes longer is not waited for: the cluster is asked again before it is changed.
const probeTimeout = 10 * time.Second

// checkRights refuses, before the first write, a rollout that could not check what it does. Only a single cluster may
// be changed unseen.
func (r *run) checkRights(ctx context.Context) error {
	_, failures := gather(r.clusters, func(c *Cluster) (struct{}, error) {
		briefly, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		if err := c.findHosting(briefly); err != nil || c.hosting == nil {
			return struct{}{}, err
		}
		if err := c.checkRights(briefly, r.Options); !errors.Is(err, network.ErrUnavailable) {
			return struct{}{}, err
		}
		return struct{}{}, nil
	})
	if len(failures) > 0 {
		return fmt.Errorf("nothing was changed: %w", failures[0])
	}
	unreached := r.clusters.where(func(c *Cluster) bool { return c.hosting == nil })
	switch {
	case len(unreached) == 1 && len(r.clusters) == 1:
		return nil
	case len(unreached) > 0 && !r.AllowUnverified:
		return fmt.Errorf("nothing was changed: there is no way to reach %s, so %w",
			words.List(unreached.names()), ErrUnreachable)
	case len(unreached) == len(r.clusters) || r.AllowUncheckedTenants:
		return nil
	}
	_, err := listOverrides(ctx, r.config.Hub)
	if apierrors.IsForbidden(err) {
		rule := kube.Permission{Verb: "list", Resource: resources.ConfigMaps.Resource}.Rule()
		return fmt.Errorf("nothing was changed: %w without the records of harm in the ConfigMaps %s, so on the hub grant %s",
			ErrTenantsUnchecked, overridesName, rule)
	}
	return err
}

// A need is one right on a hosting cluster, and a request that shows whether the account has it.
type need struct {
	kube.Permission
	try func() error
}

func toList[T any](ctx context.Context, client *kube.Client, kind kube.Resource[T], namespace string) need {
	permission := kube.Permission{Verb: "list", Group: kind.Group, Resource: kind.Resource, Namespace: namespace}
	return need{permission, func() error { return kind.Probe(ctx, client, namespace) }}
}

func (c *Cluster) checkRights(ctx context.Context, options Options) error {
	if addon, err := c.readAddon(ctx); err == nil {
		c.agentNamespace = addon.agentNamespace()
	}
	toVerify := []need{{
		kube.Permission{
			Verb: "get", Group: "apps", Resource: resources.Deployments.Resource, Namespace: operatorRef.Namespace,
		},
		func() error {
			_, err := resources.Deployments.Get(ctx, c.hosting, operatorRef)
			return err
		},
	}}
	if !options.AllowUnverified {
		toVerify = append(toVerify,
			toList(ctx, c.hosting, jobs, c.agentNamespace), toList(ctx, c.hosting, resources.Pods, c.agentNamespace))
	}
	if err := checkNeeds(toVerify, ErrUnverifiable); err != nil || options.AllowUncheckedTenants {
		return err
	}
	return checkNeeds([]need{
		toList(ctx, c.hosting, hostedClusters, ""), toList(ctx, c.hosting, nodePools, ""),
		toList(ctx, c.hosting, machineDeployments, ""), toList(ctx, c.hosting, machineSets, ""),
	}, ErrTenantsUnchecked)
}

// checkNeeds returns refusal, with each rule that the account lacks.
func checkNeeds(needs []need, refusal error) error {
	var lacking []string
	for _, n := range needs {
		switch err := n.try(); {
		case apierrors.IsForbidden(err):
			lacking = append(lacking, n.Rule())
		case err != nil && !apierrors.IsNotFound(err):
			return fmt.Errorf("asking the hosting cluster for its %s: %w", n.Resource, err)
		}
	}
	if lacking == nil {
		return nil
	}
	return fmt.Errorf("%w, so on the hosting cluster grant %s", refusal, strings.Join(lacking, ", and "))
}
