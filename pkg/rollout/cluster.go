package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
)

// Cluster is one managed cluster in one rollout. Its three verbs are Request, Verify and Status. Different Clusters may
// be used at the same time.
type Cluster struct {
	// config is how the hub and the cluster are reached and waited for.
	config Override
	name   string
	// hosting is nil if there is only the hub.
	hosting        *kube.Client
	agentNamespace string

	// goal is nil until something has been requested.
	goal         *goal
	verification verification
	// progress is as it was last read or written.
	progress progress
	// watched is how much of its soak the cluster has had. The hub's record of that lags behind.
	watched time.Duration
	tenants tenantWatch
	result  Result
}

// Clusters are those of one rollout, in order.
type Clusters []*Cluster

func (o Override) withDefaults() (Override, error) {
	if err := (jobspec.Required{"Hub": o.Hub != nil}).Check("rollout.Override"); err != nil {
		return o, err
	}
	o.Log = jobspec.Logger(o.Log)
	o.Timeout = cmp.Or(o.Timeout, 15*time.Minute)
	o.Settle = cmp.Or(o.Settle, DefaultSettle)
	o.budget = cmp.Or(o.budget, newTenantBudget())
	if o.DryRun {
		o.Hub = o.Hub.DryRun()
	}
	return o, nil
}

// Clusters returns the named clusters. It makes no request.
func (o Override) Clusters(names ...string) (clusters Clusters, err error) {
	if o, err = o.withDefaults(); err != nil {
		return nil, err
	}
	for _, name := range names {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, reason.WrongCluster.Errorf("", "%q is not the name of a managed cluster", name)
		}
		clusters = append(clusters, o.newCluster(name))
	}
	return clusters, nil
}

func (o Override) newCluster(name string) *Cluster {
	return &Cluster{
		config: o, name: name, hosting: o.Hosting[name], agentNamespace: defaultAgentNamespace,
		result: Result{Cluster: name, State: Untouched},
	}
}

// Result says how far the cluster has come.
func (c *Cluster) Result() Result { return c.result }

func (all Clusters) results() []Result {
	results := make([]Result, len(all))
	for i, cluster := range all {
		results[i] = cluster.result
	}
	return results
}

// each goes on after a failure.
func (all Clusters) each(do func(*Cluster) error) []error {
	return parallel.Each(all, AtOnce, func(c *Cluster) error { return c.conclude(do(c)) })
}

// gather returns a value for each cluster, in their order. It leaves their results alone.
func gather[T any](all Clusters, get func(*Cluster) (T, error)) ([]T, []error) {
	values, positions := make([]T, len(all)), make(map[*Cluster]int, len(all))
	for i, c := range all {
		positions[c] = i
	}
	return values, parallel.Each(all, AtOnce, func(c *Cluster) (err error) {
		if values[positions[c]], err = get(c); err != nil {
			return fmt.Errorf("cluster %s: %w", c.name, err)
		}
		return nil
	})
}

// matching is where for a test that makes requests. It runs several at once, and leaves the results alone.
func (all Clusters) matching(test func(*Cluster) (bool, error)) (matched Clusters, _ []error) {
	passed, failures := gather(all, test)
	for i, c := range all {
		if passed[i] {
			matched = append(matched, c)
		}
	}
	return matched, failures
}

func (all Clusters) inState(state State) Clusters {
	return all.where(func(c *Cluster) bool { return c.result.State == state })
}

func (all Clusters) where(keep func(*Cluster) bool) Clusters {
	return slices.DeleteFunc(slices.Clone(all), func(c *Cluster) bool { return !keep(c) })
}

func (all Clusters) names() (names []string) {
	for _, c := range all {
		names = append(names, c.name)
	}
	return names
}

// conclude puts the outcome of a step in the result. A skip is no error.
func (c *Cluster) conclude(err error) error {
	if why, skipped := errors.AsType[skip](err); skipped {
		c.result.State, c.result.Image, c.goal = Skipped, "", nil
		c.warn("%s", why)
		return nil
	}
	if hold, held := errors.AsType[*Hold](err); held {
		c.result.Hold = hold
		return c.conclude(skip(hold.Error()))
	}
	if err == nil {
		return nil
	}
	c.result.State = Failed
	return fmt.Errorf("cluster %s: %w", c.name, err)
}

// warn gives each warning once, however often a wait meets its cause.
func (c *Cluster) warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !slices.Contains(c.result.Warnings, text) {
		c.result.Warnings = append(c.result.Warnings, text)
		c.config.Log.Warnf("%s: %s", c.name, text)
	}
}

// warnIfForbidden makes a warning of a refused read, since not every account may read everything. Any other error
// noNextWave one, so that a check is not passed only because the server was down.
func (c *Cluster) warnIfForbidden(what string, err error) error {
	if !apierrors.IsForbidden(err) {
		return fmt.Errorf("%s: %w", what, err)
	}
	c.warn("%s: %v", what, err)
	return nil
}

// change writes a setting as setting.write does, and adds the difference to the result.
func (c *Cluster) change(ctx context.Context, s setting, value *string, annotations notes) error {
	if err := s.write(ctx, c.config.Hub, value, annotations); err != nil {
		return err
	}
	c.result.Diff += s.diff(value)
	return nil
}
