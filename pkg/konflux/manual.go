package konflux

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

// ErrWhichPlan matches the error that lists several plans, of which the caller must name one.
var ErrWhichPlan = errors.New("cannot tell which ReleasePlan publishes the nightlies")

// ErrWouldFail matches the refusal of a Release that no admission would let through.
var ErrWouldFail = errors.New("a Release would fail")

// requestAnnotation tells a Release whose reply was lost from one that another person made at the same moment.
const requestAnnotation = "nightshift.hypershift.openshift.io/request"

// ManualRelease is what ReleaseByHand did.
type ManualRelease struct {
	// Release is the new one, or else an earlier one that has succeeded or is running.
	Release *Release
	Created bool
	// WhyNotAuto says why the Snapshot was not auto-released. It is "" if it was.
	WhyNotAuto string
	// Failed are the earlier Releases that failed, newest first.
	Failed []Release
}

// ManualRequest says what ReleaseByHand is to release.
type ManualRequest struct {
	Snapshot kube.Ref
	// Plan is the one that publishes nightlies if it is "".
	Plan string
	// Again releases a Snapshot that has been released before. The same images get new tags, which are tested anew.
	Again bool
}

// isMetBy takes an earlier Release that has not failed. One that succeeded by skipping the build does not count, since
// a Release by hand is the way to publish such a build.
func (m ManualRequest) isMetBy(earlier *Release) bool {
	return !earlier.Finished() || (!m.Again && !earlier.skippedABuild())
}

// ReleaseByHand creates a Release of a Snapshot, unless one is running or, without Again, has succeeded.
func ReleaseByHand(ctx context.Context, cluster *kube.Client, wanted ManualRequest) (*ManualRelease, error) {
	ref := wanted.Snapshot
	snapshot, err := Snapshots.Get(ctx, cluster, ref)
	if err != nil {
		return nil, fmt.Errorf("reading Snapshot %s: %w", ref, err)
	}
	plan, err := planFor(ctx, cluster, snapshot, wanted.Plan)
	if err != nil {
		return nil, err
	}
	earlier, err := plan.Releases(ctx, cluster)
	if err != nil {
		return nil, err
	}
	earlier = slices.DeleteFunc(earlier, func(r Release) bool { return r.Spec.Snapshot != ref.Name })

	done := new(ManualRelease)
	for _, release := range earlier {
		switch {
		case release.Failed():
			done.Failed = append(done.Failed, release)
		case wanted.isMetBy(&release):
			return &ManualRelease{Release: &release}, nil
		}
	}
	if !slices.ContainsFunc(earlier, func(r Release) bool { return r.Automated() }) {
		others, _ := plan.PushSnapshots(ctx, cluster) // They only add to an explanation.
		done.WhyNotAuto = snapshot.whyNotAutoReleased(plan, others)
	}
	if err := plan.checkAdmitted(ctx, cluster); err != nil {
		return nil, err
	}

	name := manualName(ref.Name, plan.Name, earlier)
	release := NewRelease(kube.Ref{Namespace: ref.Namespace, Name: name}, ref.Name, plan.Name)
	request := rand.Text()
	release.Annotations = map[string]string{requestAnnotation: request}
	done.Release, err = Releases.Create(ctx, cluster, ref.Namespace, release)
	if apierrors.IsAlreadyExists(err) {
		done.Release, err = Releases.Get(ctx, cluster, kube.RefOf(release))
	}
	if err != nil {
		return nil, fmt.Errorf("creating Release %s: %w", kube.RefOf(release), err)
	}
	done.Created = done.Release.Annotations[requestAnnotation] == request
	return done, nil
}

// manualName depends only on the earlier Releases, so that two people, or a retried request, make one Release.
func manualName(snapshot, plan string, earlier []Release) string {
	parts := []string{snapshot, plan}
	for _, release := range earlier {
		parts = append(parts, release.Name)
	}
	hash := sha256.Sum256([]byte(strings.Join(parts, " ")))
	// release-service cannot store the status of a Release whose name has a dot.
	return fmt.Sprintf("%.48s-manual-%x", strings.ReplaceAll(snapshot, ".", "-"), hash[:3])
}

// planFor returns the plan of that name, or the plan for nightlies if name is "".
func planFor(ctx context.Context, cluster *kube.Client, snapshot *Snapshot, name string) (*ReleasePlan, error) {
	if name == "" {
		return nightlyPlanFor(ctx, cluster, snapshot)
	}
	plan, err := ReleasePlans.Get(ctx, cluster, kube.Ref{Namespace: snapshot.Namespace, Name: name})
	if err != nil {
		return nil, fmt.Errorf("reading ReleasePlan %s: %w", name, err)
	}
	if !plan.Covers(snapshot) {
		return nil, fmt.Errorf("ReleasePlan %s is for %s, and Snapshot %s is not", name, plan.group(), snapshot.Name)
	}
	return plan, nil
}

// nightlyPlanFor finds the plan that publishes the Snapshot's nightlies. It refuses to guess.
func nightlyPlanFor(ctx context.Context, cluster *kube.Client, snapshot *Snapshot) (*ReleasePlan, error) {
	mayPublish := func(p *ReleasePlan) bool { return p.Covers(snapshot) && p.HasTarget() }
	plans, err := ReleasePlans.Select(ctx, cluster, snapshot.Namespace, "", mayPublish)
	if err != nil {
		return nil, fmt.Errorf("listing the ReleasePlans in %s: %w", snapshot.Namespace, err)
	}
	if len(plans) == 0 {
		return nil, fmt.Errorf("no ReleasePlan in %s has a target and is for the application of Snapshot %s",
			snapshot.Namespace, snapshot.Name)
	}
	if choice := ChooseNightlyPlan(ctx, cluster, plans, ""); choice.isCertain() {
		return &choice.Likeliest[0], nil
	}
	var names []string
	for _, plan := range plans {
		names = append(names, plan.Name)
	}
	return nil, fmt.Errorf("%w of Snapshot %s: name one of %s", ErrWhichPlan, snapshot.Name, words.List(names))
}

// checkAdmitted refuses a Release that is sure to fail.
func (p *ReleasePlan) checkAdmitted(ctx context.Context, cluster *kube.Client) error {
	admissions, err := p.Candidates(ctx, cluster)
	if err != nil || !p.HasTarget() {
		return nil //nolint:nilerr // A tenant need not be able to read the target's admissions.
	}
	admission, err := p.Match(admissions)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrWouldFail, err)
	}
	if admission.Blocks() {
		return fmt.Errorf("%w: ReleasePlanAdmission %s has its label block-releases set to true",
			ErrWouldFail, admission.Name)
	}
	return nil
}

// AwaitRelease returns the Release once it has finished, well or not. It retries through outages until ctx ends.
func AwaitRelease(ctx context.Context, cluster *kube.Client, ref kube.Ref) (release *Release, err error) {
	err = poll.Until(ctx, 0, func(ctx context.Context) (bool, error) {
		release, err = Releases.Get(ctx, cluster, ref)
		return err == nil && release.Finished(), err
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for Release %s: %w", ref, err)
	}
	return release, nil
}
