// Package doctor finds out whether nightlies have stopped, and why. It walks the chain from the commit to the
// promotion, and only reads: its one write is a dry run.
package doctor

import (
	"cmp"
	"context"
	"time"

	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/gitsource"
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
	// Plan names the ReleasePlan for nightlies, or the one that promotes them. What it leaves open is searched for.
	Plan string
	// Source says where the stream is. Without an Imagestream, the admission's destination is taken. Without CI, the
	// Secret's credential is used.
	Source stream.Source
	// Secret names the Secret that holds the CI kubeconfig; cisecret.DefaultName if it is "".
	Secret string
	// Offline keeps the Secret's credential from being tried on the cluster that it names.
	Offline bool
	// NoSecrets keeps the Secret from being read at all.
	NoSecrets bool
	// OwnSecret, if set, names the Secret that Source.CI's credential came from, so that its expiry is watched too.
	OwnSecret string
	// StuckAfter is how long a build, tests, a pipeline or a verification may take; twelve hours if zero.
	StuckAfter time.Duration
	// StaleAfter is how long a commit may wait for a nightly, and a nightly for an Accepted one; three days if zero.
	StaleAfter time.Duration

	Git gitsource.Client
	// Repository is what nightlies are built from. If it is "", the nightlies or the Snapshot say.
	Repository string
	// Branch is main if it is "".
	Branch string
	// IgnorePaths are the files whose change starts no build, as patterns of a .gitignore file.
	IgnorePaths []string

	// URL is the page to open for a broken link that has none of its own. If it is "", that is the controller's or the
	// repository's.
	URL string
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
	// releases are the plan's, newest first.
	releases    []konflux.Release
	sawReleases bool
	// plans are all of the namespace's.
	plans  []konflux.ReleasePlan
	stream *stream.Stream
}

// Examine returns the links build, snapshot, plan, admission, release, pipeline, kubeconfig, stream, tags, cadence,
// verification, freshness, acceptance, room and promotion. If several plans may be meant, the error matches
// konflux.ErrWhichPlan.
func (d Doctor) Examine(ctx context.Context) (Report, error) {
	report, _, err := d.ExamineStream(ctx)
	return report, err
}

// ExamineStream is Examine, and also returns the stream as it was seen, or nil if it was not.
func (d Doctor) ExamineStream(ctx context.Context) (Report, *stream.Stream, error) {
	fields := required.Fields{"Konflux": d.Konflux != nil, "Namespace": d.Namespace != ""}
	if err := fields.Check("doctor.Doctor"); err != nil {
		return nil, nil, err
	}
	d.Secret = cmp.Or(d.Secret, cisecret.DefaultName)
	d.StuckAfter = cmp.Or(d.StuckAfter, 12*time.Hour)
	d.StaleAfter = cmp.Or(d.StaleAfter, 72*time.Hour)
	d.Branch = cmp.Or(d.Branch, "main")
	if d.Now == nil {
		d.Now = time.Now
	}
	found := &diagnosis{Doctor: d, now: d.Now()}
	report, err := found.checkChain(ctx)
	for i, link := range report {
		if link.State == Broken && link.URL == "" {
			report[i] = link.withURL(cmp.Or(d.URL, d.Source.Controller, found.repository(), d.Konflux.Server()))
		}
	}
	return report, found.stream, err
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
		streamConfig.withWarnings(d.ownExpiry()).named("stream"),
		d.checkTags().named("tags"),
		d.checkCadence().named("cadence"),
		d.checkVerification(ctx).named("verification"),
		d.checkFreshness(ctx).named("freshness"),
		d.checkAcceptance(ctx).named("acceptance"),
		d.checkRoom().named("room"),
		d.checkPromotion(ctx).named("promotion"),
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
