// Package fleet rolls an operator image across many clusters in waves, on the verbs of package rollout.
//
// A wave begins only when each cluster of the one before is verified and has stayed so for its soak. All that a run
// knows is on the hub, so one that was stopped goes on where it was when it is run again.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/logs"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/required"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// AtOnce is how many clusters are read, or taken back, at the same time.
const AtOnce = 100

var (
	// ErrSuperseded matches a rollout that changed nothing, as its first wave has been given a newer nightly.
	ErrSuperseded = errors.New("a newer nightly has been rolled out")
	// ErrUnverified matches a wave that has a cluster which cannot be reached, and so opens no other.
	ErrUnverified = errors.New("requested, not verified")
	// ErrTenantsUnchecked matches a wave whose tenants may not be listed. Rollout.AllowUncheckedTenants lifts it.
	ErrTenantsUnchecked = errors.New("the tenants were not checked")
)

// Rollout is one image on its way through a fleet. It needs Override.Hub and Layout.
type Rollout struct {
	// Override says how each cluster is changed and verified.
	Override rollout.Override
	Layout   Layout
	// AllowUncheckedTenants lets a wave open the next although its tenants may not be listed.
	AllowUncheckedTenants bool
	// BeforeWave, if set, can stop the rollout before each wave, as when the nightly has been withdrawn meanwhile.
	BeforeWave func(context.Context) error
	// Interval is how often the clusters that are soaking are looked at; 20 seconds if zero. A run that has been silent
	// for three intervals is dead.
	Interval time.Duration
}

// A run is a Rollout under way.
type run struct {
	Rollout
	image    rollout.Image
	log      logrus.FieldLogger
	clusters rollout.Clusters
	lease    *lease
}

// Run returns a result for every cluster once it has begun, also with an error.
func (r Rollout) Run(ctx context.Context, image rollout.Image) ([]rollout.Result, error) {
	fields := required.Fields{
		"Override.Hub": r.Override.Hub != nil, "Layout": len(r.Layout.Clusters()) > 0,
		"the image's Repository": image.Repository != "", "the image's Digest": image.Digest != "",
	}
	if err := fields.Check("fleet.Rollout"); err != nil {
		return nil, err
	}
	for _, wave := range r.Layout.Waves {
		if len(wave.Clusters) == 0 {
			return nil, fmt.Errorf("wave %s lists no cluster: take the Layout from Plan.Resolve", wave.Name)
		}
	}
	r.Interval = cmp.Or(r.Interval, 20*time.Second)
	r.Override.Parallel = AtOnce
	log := logs.OrDiscard(r.Override.Log)
	r.Override.Log = warningsOnly{log}
	clusters, err := r.Override.Clusters(r.Layout.Clusters()...)
	if err != nil {
		return nil, err
	}
	current := &run{
		Rollout: r, image: image, log: log, clusters: clusters, lease: newLease(r.Override.Hub, image.Digest, r.Interval),
	}
	if r.Override.DryRun {
		return current.results(current.rehearse(ctx))
	}
	return current.underLease(ctx)
}

// warningsOnly keeps each cluster's every step out of the log, which has one line for each event.
type warningsOnly struct{ logrus.FieldLogger }

func (warningsOnly) Infof(string, ...any) {}

// waves returns each wave with its clusters.
func (r *run) waves() (waves []*wave) {
	rest := r.clusters
	for i, planned := range r.Layout.Waves {
		size := len(planned.Clusters)
		planned.Parallel = max(planned.Parallel, 1)
		waves = append(waves, &wave{run: r, Wave: planned, members: rest[:size], isLast: i == len(r.Layout.Waves)-1})
		rest = rest[size:]
	}
	return waves
}

func (r *run) results(err error) ([]rollout.Result, error) {
	var results []rollout.Result
	for _, w := range r.waves() {
		for _, result := range w.members.Results() {
			result.Wave = w.Name
			results = append(results, result)
		}
	}
	return results, err
}

// rehearse has the hub check every write, and waits for nothing.
func (r *run) rehearse(ctx context.Context) error {
	if _, err := r.clusters.Admit(ctx, r.image); err != nil {
		return err
	}
	if err := r.lease.rehearse(ctx); err != nil {
		r.log.Warnf("a real run would not begin now: %v", err)
	}
	var failures []error
	for _, w := range r.waves() {
		failures = append(failures, parallel.Each(w.members, AtOnce, func(c *rollout.Cluster) error {
			return cmp.Or(c.Request(ctx, r.image, w.Name), c.Verify(ctx))
		})...)
	}
	return parallel.Summary(failures)
}

func (r *run) underLease(ctx context.Context) ([]rollout.Result, error) {
	if err := r.lease.await(ctx, r.log); err != nil {
		return r.results(err)
	}
	defer r.lease.release(ctx)
	ctx, stop := context.WithCancelCause(ctx)
	var keeping sync.WaitGroup
	defer keeping.Wait()
	defer stop(nil)
	keeping.Go(func() { stop(r.lease.keep(ctx)) })

	statuses, err := r.clusters.Admit(ctx, r.image)
	if r.wasUndoing(statuses) {
		return r.takeBack(ctx, cmp.Or(err, fmt.Errorf("an earlier run found %s at fault", r.image)))
	}
	if err != nil {
		return r.results(err)
	}
	for _, w := range r.waves() {
		err := w.roll(ctx)
		if r.undoes(err) {
			return r.takeBack(ctx, err)
		}
		if err != nil {
			return r.results(r.advise(err))
		}
	}
	r.log.Infof("All %s are done", words.Count(len(r.Layout.Waves), "wave"))
	return r.results(nil)
}

// advise says what can be done after a failure that leaves the clusters as they are.
func (r *run) advise(err error) error {
	_, hurt := errors.AsType[*rollout.Harm](err)
	refusals := []error{ErrSuperseded, ErrTenantsUnchecked, ErrUnverified, rollout.ErrBackedOut, rollout.ErrUnacknowledged}
	if hurt || slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
		return err
	}
	return fmt.Errorf("%w; no more clusters were started, and the override stays: run again to go on, "+
		"or back out with nightshift rollout undo --waves FILE --image %s", err, r.image.Digest)
}
