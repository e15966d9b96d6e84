// Package doctor finds out why no new nightlies have appeared. It walks the chain from the build to the verdict, and
// only reads: its one write is a dry run.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/internal/required"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/stream"
)

// State is how one link of the chain stands.
type State string

// Waiting will pass without anyone's help. Unknown could not be seen, and may be broken.
const (
	OK      State = "ok"
	Waiting State = "waiting"
	Broken  State = "broken"
	Unknown State = "unknown"
)

// Link is one step on the way to a nightly.
type Link struct {
	Name    string `json:"name"`
	State   State  `json:"state"`
	Message string `json:"message"`
	// Remedy is set for a broken link.
	Remedy string `json:"remedy,omitempty"`
}

// Report is the chain, in order.
type Report []Link

// First returns the first link in a state, or nil.
func (r Report) First(state State) *Link {
	if i := slices.IndexFunc(r, func(l Link) bool { return l.State == state }); i >= 0 {
		return &r[i]
	}
	return nil
}

// Doctor says where to look.
type Doctor struct {
	Konflux   *kube.Client
	Namespace string
	// Plan is found among the namespace's if it is "".
	Plan string
	// Source's Imagestream is the admission's destination if it is zero. Without CI, the Secret's credential is used.
	Source stream.Source
	// Secret is cisecret.DefaultName if it is "".
	Secret string
	// Offline keeps the Secret's credential from being tried on the cluster that it names.
	Offline bool
	// StuckAfter is how long a build, tests, a pipeline or a verification may take; twelve hours if zero.
	StuckAfter time.Duration
	// Now is time.Now if nil.
	Now func() time.Time
}

// A controller that has not acted within grace is not going to.
const grace = 15 * time.Minute

// An exam is what has been found so far. What could not be found is nil.
type exam struct {
	Doctor
	now time.Time

	plan      *konflux.ReleasePlan
	admission *konflux.Admission
	// planIsSure is set if its admission was seen to map to an imagestream.
	planIsSure bool
	// destinations are those of the components that are both built and mapped.
	destinations []kube.Ref
	build        *run
	snapshot     *konflux.Snapshot
	// due is set if the Snapshot should have been auto-released.
	due bool
	// release is the one whose pipeline tells the most.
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
	e := &exam{Doctor: d, now: time.Now()}
	if d.Now != nil {
		e.now = d.Now()
	}
	e.Secret, e.StuckAfter = cmp.Or(d.Secret, cisecret.DefaultName), cmp.Or(d.StuckAfter, 12*time.Hour)

	// Each step needs what those before it found, which is not the order of the chain.
	plan, err := e.findPlan(ctx)
	if err != nil {
		return nil, err
	}
	admission := e.findAdmission(ctx)
	build, snapshot := e.checkBuild(ctx), e.checkSnapshot(ctx)
	if e.plan != nil {
		plan = e.checkPlan()
	}
	if e.admission != nil {
		admission = e.checkAdmission()
	}
	release, kubeconfig, config := e.checkRelease(ctx), e.checkKubeconfig(ctx), e.checkStream(ctx)
	return Report{
		build.named("build"), snapshot.named("snapshot"), plan.named("plan"), admission.named("admission"), release.named("release"),
		e.checkPipeline(ctx).named("pipeline"), kubeconfig.named("kubeconfig"), config.named("stream"),
		e.checkTags().named("tags"), e.checkCadence().named("cadence"), e.checkVerification(ctx).named("verification"),
	}, ctx.Err()
}

func (s State) as(format string, args ...any) Link {
	return Link{State: s, Message: words.OneLine(fmt.Sprintf(format, args...))}
}

func (l Link) fix(format string, args ...any) Link {
	l.Remedy = fmt.Sprintf(format, args...)
	return l
}

func (l Link) named(name string) Link {
	l.Name = name
	return l
}

func needs(what string) Link { return Unknown.as("not seen without the %s", what) }

func (e *exam) ago(then time.Time) string { return words.Ago(then, e.now) }
