// Package doctor finds out whether nightlies have stopped, and why. It walks the chain from the commit to the
// promotion, and only reads: its one write is a dry run.
package doctor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/tektonrun"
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
	// Source says where the stream is. Every destination of the admission is examined, and its Imagestream comes
	// first. Without CI, the Secret's credential is used.
	Source stream.Source
	// Secret names the Secret that holds the CI kubeconfig; the one that the shipped Pipelines mount if "".
	Secret string
	// Offline keeps the Secret's credential from being tried on the cluster that it names.
	Offline bool
	// NoSecrets keeps any Secret from being read.
	NoSecrets bool
	// OwnSecret, if set, names the Secret that Source.CI's credential came from, so that its expiry is watched too.
	OwnSecret string
	// StuckAfter is how long a build, tests, a pipeline or a verification may take; twelve hours if zero.
	StuckAfter time.Duration
	// StaleAfter is how long a commit may wait for a nightly, and a nightly for an Accepted one; three days if zero.
	StaleAfter time.Duration

	Git gitsource.Client
	// Repository is what the first stream's nightlies are built from. If it is "", they or the Snapshot say.
	Repository string
	// Branch, if it is "", is the one that Konflux built, or else the repository's default branch.
	Branch string
	// IgnorePaths are the files whose change starts no build, as patterns of a .gitignore file.
	IgnorePaths []string

	// URL is the page to open for a broken link that has none of its own. If it is "", that is the server's at which
	// the link was seen.
	URL string
	// Access is how the reader reaches the clusters. The commands in remedies repeat it.
	Access Access
	// Now is time.Now if nil.
	Now func() time.Time
}

// A controller that has not acted within this time is not going to.
const gracePeriod = 15 * time.Minute

// A diagnosis is one run of Examine, with what it has found so far. What could not be found is nil. Each stream gets a
// copy of its own, in which Source, components, build, snapshot and stream are that stream's.
type diagnosis struct {
	Doctor
	now time.Time

	plan *konflux.ReleasePlan
	// planIsSure is set if the plan's admission was seen to map to an imagestream.
	planIsSure bool
	admission  *konflux.Admission
	// destinations are the imagestreams of the components that are both built and mapped.
	destinations []kube.Ref
	// components, in a stream's copy, are those that the admission maps to it.
	components []string
	// builds and snapshots are those of pushes to any mapped component. Builds are newest first.
	builds    []tektonrun.Run
	snapshots []konflux.Snapshot
	// build and snapshot are the newest of a push.
	build    *tektonrun.Run
	snapshot *konflux.Snapshot
	// expectRelease is set if the Snapshot should have been auto-released.
	expectRelease bool
	// release is the one that best shows whether the pipeline works.
	release *konflux.Release
	// releases are the plan's, newest first.
	releases    []konflux.Release
	sawReleases bool
	// plans are all of the namespace's.
	plans []konflux.ReleasePlan
	// borrowedCI is set if Source.CI has the pipeline's credential, which is not meant to read verdicts.
	borrowedCI bool
	// stream, outside a stream's copy, is the first stream.
	stream *stream.Stream
	// followed has the copy of each stream: the caller's first, then the admission's other destinations.
	followed []*diagnosis
}

// Examine checks every link. With several streams, build, snapshot and the links from stream to room come once for
// each. If several plans may be meant, the error matches konflux.ErrWhichPlan. If ctx ends, it returns that error with
// a report in which the links that were cut short are unknown.
func (d Doctor) Examine(ctx context.Context) (report Report, err error) {
	fields := jobspec.Required{"Konflux": d.Konflux != nil, "Namespace": d.Namespace != ""}
	if err := fields.Check("doctor.Doctor"); err != nil {
		return Report{}, err
	}
	d.Secret = cmp.Or(d.Secret, account.TaggerSecret)
	d.StuckAfter = cmp.Or(d.StuckAfter, 12*time.Hour)
	d.StaleAfter = cmp.Or(d.StaleAfter, 72*time.Hour)
	if d.Now == nil {
		d.Now = time.Now
	}
	found := &diagnosis{Doctor: d, now: d.Now()}
	report.Links, err = found.checkChain(ctx)
	for _, one := range found.followed {
		if one.stream != nil {
			report.Streams = append(report.Streams, Seen{one.Source, one.stream})
		}
	}
	return report, err
}

// checkChain does not go in the order of the chain, since each check uses what the earlier ones found.
func (d *diagnosis) checkChain(ctx context.Context) (Links, error) {
	plan, err := d.findPlan(ctx)
	if err != nil {
		return nil, err
	}
	admission := d.findAdmission(ctx)
	noBuilds := d.findBuilds(ctx)
	noSnapshots := d.findSnapshots(ctx)
	if d.plan != nil {
		plan = d.checkPlan()
	}
	if d.admission != nil {
		admission = d.checkAdmission()
	}
	streams := d.chooseStreams()
	release := d.checkRelease(ctx)
	kubeconfig := d.checkKubeconfig(ctx)
	streamLinks := d.follow(ctx, streams)
	builds := d.ofEachComponent(LinkBuild, noBuilds, func(d *diagnosis) Link { return d.checkBuild(ctx) })
	snapshots := d.ofEachComponent(LinkSnapshot, noSnapshots, (*diagnosis).checkSnapshot)
	pipeline, promotion := d.checkPipeline(ctx), d.checkPromotion(ctx)
	return slices.Concat(builds, snapshots,
		Links{
			d.atKonflux(LinkPlan, plan), d.atKonflux(LinkAdmission, admission), d.atKonflux(linkRelease, release),
			d.atKonflux(linkPipeline, pipeline), d.atKonflux(linkKubeconfig, kubeconfig),
		},
		streamLinks,
		d.ofEachStream(linkTags, (*diagnosis).checkTags),
		d.ofEachStream(linkCadence, (*diagnosis).checkCadence),
		d.ofEachStream(linkVerification, func(d *diagnosis) Link { return d.checkVerification(ctx) }),
		// Git is asked late, so that a server which is silent until ctx ends hides no other link.
		d.ofEachStream(LinkFreshness, func(d *diagnosis) Link { return d.checkFreshness(ctx) }),
		d.ofEachStream(linkAcceptance, func(d *diagnosis) Link { return d.checkAcceptance(ctx) }),
		d.ofEachStream(linkRoom, (*diagnosis).checkRoom),
		Links{d.atKonflux(LinkPromotion, promotion)},
	), ctx.Err()
}

// atKonflux completes a link that was seen on the Konflux cluster.
func (d *diagnosis) atKonflux(name string, link Link) Link {
	return link.named(name).orURL(d.URL, d.Konflux.Server())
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
