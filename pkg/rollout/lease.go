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
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

var (
	leases = kube.Resource[coordinationv1.Lease](resources.Leases)
	// There is one for the hub, as two plans can share clusters.
	leaseRef = kube.Ref{Namespace: "default", Name: "nightshift-rollout"}
)

// A lease that has not been renewed for this many intervals is that of a dead run.
const leaseIntervals = 3

// clearing is stored instead of a digest while clear has the lease.
const clearing = "clear"

var (
	// errTaken says that a live run has the lease, which is not for this image.
	errTaken    = errors.New("a rollout of another image is under way")
	errClearing = reason.New(reason.Cleared, "nightshift rollout clear has stopped this rollout")
)

// A lease keeps rollouts of different images apart. Runs of one image share it, so that a run which was killed does not
// hold up its own rerun: they make the same guarded writes.
type lease struct {
	hub      *kube.Client
	image    string
	holder   string
	interval time.Duration

	// The rest is guarded by turn.
	turn    parallel.Turn
	renewed time.Time
	// Another machine's clock may be wrong, so a holder is alive for as long as the Lease is seen to change.
	seenVersion string
	seenAt      time.Time
	// sharedAt is when another run of this image was last seen to renew it.
	sharedAt time.Time
}

func newLease(hub *kube.Client, digest string, interval time.Duration) *lease {
	return &lease{
		hub: hub, image: digest, holder: digest + "/" + rand.Text()[:8], interval: interval, turn: parallel.NewTurn(),
	}
}

// seizeLease takes the lease from whoever has it, and keeps it until stop is called. It does not wait for the holder,
// and ignores a failure, since nothing may delay a clear.
func seizeLease(ctx context.Context, hub *kube.Client) (stop func()) {
	l := newLease(hub, clearing, defaultInterval)
	briefly, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	_ = l.hold(briefly)
	_, stop = l.keepRenewed(ctx)
	return stop
}

// await takes the lease, once no live run of another image has it. While it waits, the hub may be down for timeout.
func (l *lease) await(ctx context.Context, log logrus.FieldLogger, timeout time.Duration) error {
	for told, answered := "", time.Now(); ; {
		switch err := l.hold(ctx); {
		case errors.Is(err, errTaken):
			if answered = time.Now(); err.Error() != told {
				told = err.Error()
				log.Infof("Waiting, as %s", told)
			}
		case told != "" && errors.Is(err, network.ErrUnavailable) && time.Since(answered) < timeout:
			l.seenVersion = "" // The holder could not renew it either.
		default:
			return err
		}
		if stopped := poll.Sleep(ctx, l.interval); stopped != nil {
			return fmt.Errorf("%w; %v", stopped, told)
		}
	}
}

// during runs work under the lease, and stops it if the lease is lost.
func (l *lease) during(
	ctx context.Context, log logrus.FieldLogger, timeout time.Duration, work func(context.Context) error,
) error {
	if err := l.await(ctx, log, timeout); err != nil {
		return err
	}
	ctx, stop := l.keepRenewed(ctx)
	defer stop()
	return work(ctx)
}

// keepRenewed renews the lease until stop is called, which also releases it. The context ends if the lease is lost.
func (l *lease) keepRenewed(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var keeping sync.WaitGroup
	keeping.Go(func() { cancel(l.keep(ctx)) })
	return ctx, func() {
		cancel(nil)
		keeping.Wait()
		l.release(ctx)
	}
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
	if err := l.checkHolder(stored); err != nil {
		return err
	}
	ours.ResourceVersion = stored.ResourceVersion
	_, err = leases.Patch(ctx, l.hub, leaseRef, ours)
	return err
}

// checkHolder returns errTaken if the stored lease may not be written.
func (l *lease) checkHolder(stored *coordinationv1.Lease) error {
	holder := ptr.Deref(stored.Spec.HolderIdentity, "")
	image, _, _ := strings.Cut(holder, "/")
	if image == l.image && holder != l.holder {
		l.sharedAt = time.Now()
	}
	if image == "" || image == l.image || l.image == clearing {
		return nil
	}
	if stored.ResourceVersion != l.seenVersion {
		l.seenVersion, l.seenAt = stored.ResourceVersion, time.Now()
	}
	switch lasts := time.Duration(ptr.Deref(stored.Spec.LeaseDurationSeconds, 0)) * time.Second; {
	case time.Since(l.seenAt) >= lasts:
		return nil
	case image == clearing:
		return takenByClear{}
	}
	return fmt.Errorf("%w: %s", errTaken, image)
}

type takenByClear struct{}

func (takenByClear) Error() string        { return "nightshift rollout clear is under way" }
func (takenByClear) Is(target error) bool { return target == errTaken || target == errClearing }

// keep renews the lease until ctx ends. It returns early only if another image's run has taken over.
func (l *lease) keep(ctx context.Context) error {
	for poll.Sleep(ctx, l.interval) == nil {
		if err := l.hold(ctx); errors.Is(err, errClearing) {
			return errClearing
		} else if errors.Is(err, errTaken) {
			return reason.LeaseLost.Errorf("", "this run's Lease expired, and %w", err)
		}
	}
	return nil
}

// release lets the next rollout begin at once, unless another run of this image may be alive. If it does not, that
// rollout waits for the lease to run out.
func (l *lease) release(ctx context.Context) {
	if time.Since(l.sharedAt) < leaseIntervals*l.interval {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	stored, err := leases.Get(ctx, l.hub, leaseRef)
	if err == nil && ptr.Deref(stored.Spec.HolderIdentity, "") == l.holder {
		stored.Spec.HolderIdentity, stored.ManagedFields = new(""), nil
		_, _ = leases.Patch(ctx, l.hub, leaseRef, stored)
	}
}
