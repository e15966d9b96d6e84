// Package doctor finds out why no new nightlies have appeared. It walks the chain from the build to the verdict, and
// only reads: its one write is a dry run.
package doctor

import (
	"cmp"
	"context"
	"time"

	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/internal/required"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/stream"
)

// Doctor says where to look.
type Doctor struct {
	Konflux *kube.Client
	// Namespace is the tenant's.
	Namespace string
	// Plan names the ReleasePlan. If it is "", the namespace's plan for nightlies is taken.
	Plan string
	// Source says where the stream is. Without an Imagestream, the admission's destination is taken. Without CI, the
	// Secret's credential is used.
	Source stream.Source
	// Secret names the Secret that holds the CI kubeconfig; cisecret.DefaultName if it is "".
	Secret string
	// Offline keeps the Secret's credential from being tried on the cluster that it names.
	Offline bool
	// StuckAfter is how long a build, tests, a pipeline or a verification may take; twelve hours if zero.
	StuckAfter time.Duration
	// Now is time.Now if nil.
	Now func() time.Time
}

// A controller that has not acted within this time is not going to.
const gracePeriod = 15 * time.Minute

// A diagnosis is one run of Examine, with what it has found so far. What could not be found is nil.
type diagnosis struct {
	Doctor
	now time.Time

	plan *konflux.ReleasePlan
	// planIsSure is set if the plan's admission was seen to map to an imagestream.
	planIsSure bool
	admission  *konflux.Admission
	// destinations are the imagestreams of the components that are both built and mapped.
	destinations []kube.Ref
	// build and snapshot are the newest of a push.
	build    *run
	snapshot *konflux.Snapshot
	// expectRelease is set if the Snapshot should have been auto-released.
	expectRelease bool
	// release is the one that best shows whether the pipeline works.
	release *konflux.Release
	stream  *stream.Stream
}

// Examine returns the links build, snapshot, plan, admission, release, pipeline, kubeconfig, stream, tags, cadence and
// verification. If several plans may be meant, the error matches konflux.ErrWhichPlan.
func (d Doctor) Examine(ctx context.Context) (Report, error) {
	fields := required.Fields{"Konflux": d.Konflux != nil, "Namespace": d.Namespace != ""}
	if err := fields.Check("doctor.Doctor"); err != nil {
		return nil, err
	}
	d.Secret = cmp.Or(d.Secret, cisecret.DefaultName)
	d.StuckAfter = cmp.Or(d.StuckAfter, 12*time.Hour)
	if d.Now == nil {
		d.Now = time.Now
	}
	return (&diagnosis{Doctor: d, now: d.Now()}).checkChain(ctx)
}

// checkChain does not go in the order of the chain, since each check uses what the earlier ones found.
func (d *diagnosis) checkChain(ctx context.Context) (Report, error) {
	plan, err := d.findPlan(ctx)
	if err != nil {
		return nil, err
	}
	admission := d.findAdmission(ctx)
	build := d.checkBuild(ctx)
	snapshot := d.checkSnapshot(ctx)
	if d.plan != nil {
		plan = d.checkPlan()
	}
	if d.admission != nil {
		admission = d.checkAdmission()
	}
	d.chooseStream()
	release := d.checkRelease(ctx)
	kubeconfig := d.checkKubeconfig(ctx)
	streamConfig := d.checkStream(ctx)
	return Report{
		build.named("build"),
		snapshot.named("snapshot"),
		plan.named("plan"),
		admission.named("admission"),
		release.named("release"),
		d.checkPipeline(ctx).named("pipeline"),
		kubeconfig.named("kubeconfig"),
		streamConfig.named("stream"),
		d.checkTags().named("tags"),
		d.checkCadence().named("cadence"),
		d.checkVerification(ctx).named("verification"),
	}, ctx.Err()
}

func (d *diagnosis) since(then time.Time) time.Duration { return d.now.Sub(then) }

func (d *diagnosis) ago(then time.Time) string { return words.Ago(then, d.now) }

// filter returns a new slice of the items for which keep is true.
func filter[T any](items []T, keep func(*T) bool) []T {
	var kept []T
	for i := range items {
		if keep(&items[i]) {
			kept = append(kept, items[i])
		}
	}
	return kept
}
