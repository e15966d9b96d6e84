package rollout

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/kube"
)

var (
	leases = kube.Resource[coordinationv1.Lease]{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"}
	// There is one for the hub, as two plans can share clusters.
	leaseRef = kube.Ref{Namespace: "default", Name: "nightshift-rollout"}
)

// A lease that has not been renewed for this many intervals is that of a dead run.
const leaseIntervals = 3

// errTaken says that a live rollout of another image has the lease.
var errTaken = errors.New("a rollout of another image is under way")

// A lease keeps rollouts of different images apart. Runs of one image share it, so that a run which was killed does not
// hold up its own rerun: they make the same guarded writes.
type lease struct {
	hub      *kube.Client
	image    string
	holder   string
	interval time.Duration

	turn    parallel.Turn
	renewed time.Time
}

func newLease(hub *kube.Client, digest string, interval time.Duration) *lease {
	return &lease{
		hub: hub, image: digest, holder: digest + "/" + rand.Text()[:8], interval: interval, turn: parallel.NewTurn(),
	}
}

// await takes the lease, once no live run of another image has it.
func (l *lease) await(ctx context.Context, log logrus.FieldLogger) error {
	for told := ""; ; {
		err := l.hold(ctx)
		if !errors.Is(err, errTaken) {
			return err
		}
		if err.Error() != told {
			told = err.Error()
			log.Infof("Waiting, as %s", told)
		}
		if stopped := poll.Sleep(ctx, l.interval); stopped != nil {
			return fmt.Errorf("%w; %v", stopped, told)
		}
	}
}

// during runs work under the lease, and stops it if the lease is lost.
func (l *lease) during(ctx context.Context, log logrus.FieldLogger, work func(context.Context) error) error {
	if err := l.await(ctx, log); err != nil {
		return err
	}
	defer l.release(ctx)
	ctx, stop := context.WithCancelCause(ctx)
	var keeping sync.WaitGroup
	defer keeping.Wait()
	defer stop(nil)
	keeping.Go(func() { stop(l.keep(ctx)) })
	return work(ctx)
}

// hold takes the lease or renews it, unless that was done just now. A nil lease needs neither.
func (l *lease) hold(ctx context.Context) error {
	if l == nil {
		return nil
	}
	if err := l.turn.Take(ctx); err != nil {
		return err
	}
	defer l.turn.Leave()
	if time.Since(l.renewed) < l.interval {
		return nil
	}
	began := time.Now()
	err := kube.RetryOnConflict(func() error { return l.write(ctx, began) })
	if err == nil {
		l.renewed = began
	}
	if err != nil && !errors.Is(err, errTaken) {
		return fmt.Errorf("taking the Lease %s on the hub, which keeps rollouts apart: %w", leaseRef, err)
	}
	return err
}

func (l *lease) write(ctx context.Context, now time.Time) error {
	ours := &coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		ObjectMeta: metav1.ObjectMeta{Namespace: leaseRef.Namespace, Name: leaseRef.Name},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &l.holder, RenewTime: new(metav1.NewMicroTime(now)),
			LeaseDurationSeconds: new(int32(math.Ceil(leaseIntervals * l.interval.Seconds()))),
		},
	}
	stored, err := leases.Get(ctx, l.hub, leaseRef)
	if apierrors.IsNotFound(err) {
		_, err = leases.Create(ctx, l.hub, leaseRef.Namespace, ours)
		return err
	}
	if err != nil {
		return err
	}
	image, _, _ := strings.Cut(ptr.Deref(stored.Spec.HolderIdentity, ""), "/")
	lasts := time.Duration(ptr.Deref(stored.Spec.LeaseDurationSeconds, 0)) * time.Second
	if image != "" && image != l.image && stored.Spec.RenewTime != nil && now.Sub(stored.Spec.RenewTime.Time) < lasts {
		return fmt.Errorf("%w: %s", errTaken, image)
	}
	ours.ResourceVersion = stored.ResourceVersion
	_, err = leases.Patch(ctx, l.hub, leaseRef, ours)
	return err
}

// keep renews the lease until ctx ends. It returns early only if another image's run has taken over.
func (l *lease) keep(ctx context.Context) error {
	for poll.Sleep(ctx, l.interval) == nil {
		if err := l.hold(ctx); errors.Is(err, errTaken) {
			return fmt.Errorf("this run's Lease expired, and %w", err)
		}
	}
	return nil
}

// release lets the next rollout begin at once. If it fails, that one waits for the lease to run out.
func (l *lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	stored, err := leases.Get(ctx, l.hub, leaseRef)
	if err == nil && ptr.Deref(stored.Spec.HolderIdentity, "") == l.holder {
		stored.Spec.HolderIdentity, stored.ManagedFields = new(""), nil
		_, _ = leases.Patch(ctx, l.hub, leaseRef, stored)
	}
}
