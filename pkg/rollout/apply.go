package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
)

// Wave is a group of clusters. It begins only when each cluster of the one before is verified, and has stayed so for
// its soak.
type Wave struct {
	Name     string
	Clusters []string
	// Parallel is how many of its clusters change at once; one if zero.
	Parallel int
	Soak     time.Duration
}

// List returns the one wave of a rollout that changes these clusters in turn.
func List(clusters ...string) Wave { return Wave{Clusters: clusters} }

// Options are a rollout's own. The zero value is the safest.
type Options struct {
	// EnableCPOOverrides has the agent install the operator with CPO overrides turned on.
	EnableCPOOverrides bool
	// Force allows a digest that has been backed out, and ends any Hold.
	Force bool
	// UndoOnFailure takes the rollout back if the image is at fault.
	UndoOnFailure bool
	// AllowUncheckedTenants goes on although the tenants, or the hub's records of harm to them, may not be listed, and
	// although all of a wave's are excused.
	AllowUncheckedTenants bool
	// AllowUnverified changes clusters that cannot be reached, or whose install jobs may not be listed.
	AllowUnverified bool
	// Nightlies and Git tell which of two nightlies is the older: their commits decide, or else the times at which they
	// reached the stream. For a nightly that Nightlies lacks, the time in its name is used.
	Nightlies *stream.Stream
	Git       gitsource.Client
	// Registry tells the commit of a hotfix. Without it, no nightly replaces one.
	Registry *registry.Client
	// StillWanted, if set, can stop the rollout, as when the nightly has been withdrawn meanwhile. No cluster is begun on
	// an answer that is older than Interval. An outage is waited out.
	StillWanted func(context.Context) error
	// Interval is how often the clusters that are verified are looked at; 20 seconds if zero. The Lease of a run that
	// has been silent for three intervals expires.
	Interval time.Duration
}

const defaultInterval = 20 * time.Second

// Apply rolls an image out.
type Apply struct {
	Override Override
	Options  Options
}

// A run is an Apply under way.
type run struct {
	request
	config   Override
	policy   policy
	log      logrus.FieldLogger
	waves    []*wave
	clusters Clusters
	// lease is nil if the policy takes none.
	lease *lease
	// first is the first cluster that has been asked to run the image.
	first atomic.Pointer[Cluster]
	// wantedAt is when StillWanted was last asked, and nextLook is where the looks at finished clusters go on.
	wantedAt time.Time
	nextLook int
}

// Run starts no more clusters after a failure. Once it has begun, it returns a result for every cluster, also with an
// error.
func (a Apply) Run(ctx context.Context, image Image, waves ...Wave) ([]Result, error) {
	r, err := a.newRun(image, waves)
	if err != nil {
		return nil, err
	}
	switch {
	case r.config.DryRun:
		err = r.dryRun(ctx)
	case r.policy.takesLease:
		err = r.lease.during(ctx, r.log, r.config.Timeout, r.roll)
	default:
		err = r.roll(ctx)
	}
	return r.clusters.results(), err
}

func (a Apply) newRun(image Image, waves []Wave) (*run, error) {
	fields := jobspec.Required{
		"Hub":                    a.Override.Hub != nil,
		"the image's Repository": image.Repository != "", "the image's Digest": image.Digest != "",
	}
	if err := fields.Check("rollout.Override"); err != nil {
		return nil, err
	}
	a.Options.Interval = cmp.Or(a.Options.Interval, defaultInterval)
	config, _ := a.Override.withDefaults()
	r := &run{request: newRequest(image, a.Options), config: config, policy: policyOf(waves), log: config.Log}
	if r.policy.logsWaves {
		r.config.Log = warningsOnly{r.log}
	}
	if r.policy.takesLease {
		r.lease = newLease(config.Hub, image.Digest, r.Interval)
	}
	for _, planned := range waves {
		members, err := r.config.Clusters(planned.Clusters...)
		if err != nil {
			return nil, err
		}
		if len(members) == 0 {
			return nil, reason.BadSettings.Errorf(taskName, "%s lists no cluster", strings.TrimSpace("wave "+planned.Name))
		}
		for _, c := range members {
			c.result.Wave = planned.Name
		}
		planned.Parallel = max(planned.Parallel, 1)
		r.waves = append(r.waves, &wave{run: r, Wave: planned, members: members, position: len(r.clusters)})
		r.clusters = append(r.clusters, members...)
	}
	return r, nil
}

// dryRun has the hub check every write, and waits for nothing.
func (r *run) dryRun(ctx context.Context) error {
	if _, err := r.admit(ctx); err != nil {
		return err
	}
	if err := r.checkRights(ctx); err != nil {
		return err
	}
	if err := r.lease.hold(ctx); errors.Is(err, errTaken) {
		r.log.Warnf("a real run would first wait for the Lease, as %v", err)
	} else if err != nil {
		r.log.Warnf("a real run would not begin now: %v", err)
	}
	return parallel.Summary(r.clusters.each(func(c *Cluster) error {
		if err := c.request(ctx, r.request); err != nil {
			return err
		}
		return c.verify(ctx)
	}))
}

func (r *run) roll(ctx context.Context) error {
	statuses, err := r.admit(ctx)
	if r.wasUndoing(statuses) {
		return r.takeBack(ctx, cmp.Or(err, fmt.Errorf("an earlier run found %s at fault", r.image)))
	}
	if err == nil {
		err = r.checkRights(ctx)
	}
	if err != nil {
		return err
	}
	defer r.reportTenants()
	for i, w := range r.waves {
		if i > 0 {
			err = r.retryIfStarted(ctx, func(ctx context.Context) (err error) {
				statuses, err = r.admit(ctx)
				return err
			})
		}
		if err == nil {
			err = w.roll(ctx, statuses)
		}
		if r.undoes(err) {
			return r.takeBack(ctx, err)
		}
		if err != nil {
			return r.advise(err)
		}
	}
	if len(r.waves) > 1 {
		r.log.Infof("All %d waves are done", len(r.waves))
	} else if r.policy.logsWaves {
		r.log.Info("The wave is done")
	}
	return nil
}

// advise says what can be done after a failure that leaves the image on some clusters.
func (r *run) advise(err error) error {
	_, hurt := errors.AsType[*Harm](err)
	explained := []error{
		ErrSuperseded, ErrHeld, ErrTenantsUnchecked, ErrUnverified, ErrBackedOut, ErrUnacknowledged, ErrOverwritten,
		errClearing,
	}
	changed := r.clusters.where(func(c *Cluster) bool { return c.goal != nil })
	isExplained := slices.ContainsFunc(explained, func(known error) bool { return errors.Is(err, known) })
	if hurt || isExplained || len(changed) == 0 {
		return err
	}
	return fmt.Errorf("%w; no more clusters were started, and the override stays: run again to go on, or back out on "+
		"the same hub with nightshift rollout undo %s --image %s", err, r.policy.scope(changed.names()), r.image.Digest)
}

// retryIfStarted waits out an outage, once the rollout is under way. Before that, it fails at once.
func (r *run) retryIfStarted(ctx context.Context, do func(context.Context) error) error {
	if r.first.Load() == nil {
		return do(ctx)
	}
	return r.retryInOutage(ctx, do)
}

// retryInOutage repeats do through an outage, until the timeout.
func (r *run) retryInOutage(ctx context.Context, do func(context.Context) error) error {
	return poll.Pace{Every: r.config.Poll}.Until(ctx, r.config.Timeout, func(ctx context.Context) (bool, error) {
		return true, do(ctx)
	})
}
