package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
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
	failures := parallel.Each(r.clusters, AtOnce, func(c *Cluster) error {
		briefly, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		err := c.findHosting(briefly)
		if err == nil && c.hosting != nil {
			if err = c.checkRights(briefly, r.Options); errors.Is(err, network.ErrUnavailable) {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("cluster %s: %w", c.name, err)
		}
		return nil
	})
	if err := cmp.Or(failures...); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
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

func (c *Cluster) checkRights(ctx context.Context, options Options) error {
	if addon, err := c.readAddon(ctx); err == nil {
		c.agentNamespace = addon.agentNamespace()
	}
	toVerify := []account.Right{account.ReadOperator}
	if !options.AllowUnverified {
		toVerify = append(toVerify, account.ListsOnHosting(account.ToVerify)...)
	}
	if err := c.tryRights(ctx, toVerify, ErrUnverifiable); err != nil || options.AllowUncheckedTenants {
		return err
	}
	return c.tryRights(ctx, account.ListsOnHosting(account.ToCheckTenants), ErrTenantsUnchecked)
}

// tryRights uses each right once, and returns refusal with each rule that the account lacks.
func (c *Cluster) tryRights(ctx context.Context, rights []account.Right, refusal error) error {
	var lacking []string
	for _, right := range rights {
		if right.Namespace == account.AgentNamespace {
			right.Namespace = c.agentNamespace
		}
		needed, kind := right.In("")[0], kube.Resource[json.RawMessage](right.Resource)
		var err error
		if needed.Name == "" {
			err = kind.Probe(ctx, c.hosting, needed.Namespace)
		} else {
			_, err = kind.Get(ctx, c.hosting, kube.Ref{Namespace: needed.Namespace, Name: needed.Name})
		}
		switch {
		case apierrors.IsForbidden(err):
			lacking = append(lacking, needed.Rule())
		case err != nil && !apierrors.IsNotFound(err):
			return fmt.Errorf("asking the hosting cluster for its %s: %w", needed.Resource, err)
		}
	}
	if lacking == nil {
		return nil
	}
	return fmt.Errorf("%w, so on the hosting cluster grant %s", refusal, strings.Join(lacking, ", and "))
}
