package olm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/operand"
	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/kube"
)

// installOperators creates only the first Subscription, because ACM's operator makes MCE's itself.
func (r Resubscription) installOperators(ctx context.Context, j *journal) error {
	first := j.Operators[0].Subscription
	if err := r.subscribe(ctx, first); err != nil {
		return fmt.Errorf("creating Subscription %s: %w", kube.RefOf(first), err)
	}
	return poll.Await(ctx, r.Log, r.Timeout, func(ctx context.Context) (string, error) { return r.lookAtInstall(ctx, j) })
}

// subscribe creates s, unless its package has a Subscription already.
func (r Resubscription) subscribe(ctx context.Context, s *subscription) error {
	existing, err := subscriptionsTo(ctx, r.Hub, s.Namespace, s.packageName())
	if err != nil || len(existing) > 0 {
		return err
	}
	r.Log.Infof("Creating Subscription %s", kube.RefOf(s))
	_, err = subscriptions.Create(ctx, r.Hub, s.Namespace, s)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// lookAtInstall returns "" once the new operators are installed and healthy. It goes by UIDs and images, since phases
// and versions keep their old, healthy values throughout.
func (r Resubscription) lookAtInstall(ctx context.Context, j *journal) (waitingFor string, err error) {
	// All are looked at each time: ACM may not be done until MCE's InstallPlan has been approved.
	for _, o := range j.Operators {
		waiting, err := r.lookAtOperator(ctx, j, o)
		if err != nil {
			return "", err
		}
		waitingFor = cmp.Or(waitingFor, waiting)
	}
	if waitingFor != "" {
		return waitingFor, nil
	}
	waitingFor, err = r.lookAtPhase(ctx, engines, "MultiClusterEngine", "Available")
	if err != nil || waitingFor != "" {
		return waitingFor, err
	}
	if j.hasACM() {
		return r.lookAtPhase(ctx, hubs, "MultiClusterHub", "Running")
	}
	return "", nil
}

func (r Resubscription) lookAtOperator(
	ctx context.Context, j *journal, o savedOperator,
) (waitingFor string, err error) {
	name := o.Subscription.packageName()
	live, err := subscriptionsTo(ctx, r.Hub, o.Subscription.Namespace, name)
	if err != nil {
		return "", err
	}
	if len(live) == 0 {
		return r.describeMissingSubscription(ctx, j, o.Subscription), nil
	}
	s := &live[0]
	if s.Status.InstalledCSV == "" {
		return r.approve(ctx, j, s)
	}
	installed, err := serviceVersions.Get(ctx, r.Hub, kube.Ref{Namespace: s.Namespace, Name: s.Status.InstalledCSV})
	switch {
	case apierrors.IsNotFound(err):
		return r.approve(ctx, j, s)
	case err != nil:
		return "", err
	case installed.UID == o.CSV.UID:
		return "a new ClusterServiceVersion of " + name, nil
	case s.Status.State != "AtLatestKnown":
		return fmt.Sprintf("Subscription %s to be AtLatestKnown; it is %s", s.Name, s.Status.State), nil
	case name == mcePackage && !operand.Same(installed.operatorImage(), j.Image):
		return "", fmt.Errorf("the new ClusterServiceVersion %s, from catalog %s, carries %s and not %s",
			installed.Name, s.catalog(), installed.operatorImage(), j.Image)
	case installed.Status.Phase != "Succeeded":
		state := strings.TrimSpace(installed.Status.Phase + " " + installed.Status.Message)
		return fmt.Sprintf("ClusterServiceVersion %s to succeed; it is %s", installed.Name, state), nil
	}
	return "", nil
}

func (r Resubscription) describeMissingSubscription(ctx context.Context, j *journal, saved *subscription) string {
	waitingFor := "a Subscription to " + saved.packageName()
	if j.hasACM() && saved.packageName() == mcePackage {
		// The cause is only advice, so an error does not end the wait.
		if _, obstacle, _ := r.predictSubscription(ctx, saved); obstacle != "" {
			waitingFor += ", which ACM does not make because " + obstacle
		}
	}
	return waitingFor
}

// approve lets a Subscription's first install go ahead, if that installs nothing else.
func (r Resubscription) approve(ctx context.Context, j *journal, s *subscription) (waitingFor string, err error) {
	waitingFor = "OLM to install " + s.packageName()
	for _, condition := range s.Status.Conditions {
		// It can linger after its cause has gone, so it is no failure.
		if condition.Type == "ResolutionFailed" && condition.Status == "True" {
			waitingFor += ", which reports: " + condition.Message
		}
	}
	ref := kube.Ref{Namespace: s.Namespace, Name: s.Status.InstallPlan.Name}
	if ref.Name == "" {
		return waitingFor, nil
	}
	plan, err := installPlans.Get(ctx, r.Hub, ref)
	switch {
	case apierrors.IsNotFound(err):
		return waitingFor, nil
	case err != nil:
		return "", fmt.Errorf("reading InstallPlan %s: %w", ref, err)
	case plan.Spec.Approved:
		return waitingFor, nil
	}
	for _, name := range plan.Spec.CSVs {
		if !slices.ContainsFunc(j.Operators, func(o savedOperator) bool { return o.Subscription.installs(name) }) {
			return fmt.Sprintf("you to approve InstallPlan %s, which also installs %s", ref, name), nil
		}
	}
	r.Log.Infof("Approving InstallPlan %s", ref)
	_, err = installPlans.Patch(ctx, r.Hub, ref, map[string]map[string]bool{"spec": {"approved": true}})
	return waitingFor, err
}

// lookAtPhase returns "" once every object of a kind is in the phase, and at the version that it should have.
func (r Resubscription) lookAtPhase(
	ctx context.Context, resource kube.Resource[installation], kind, phase string,
) (waitingFor string, err error) {
	found, err := resource.List(ctx, r.Hub, "", "")
	if err != nil {
		return "", fmt.Errorf("listing the %ss: %w", kind, err)
	}
	for _, one := range found {
		status := one.Status
		if status.Phase != phase || status.CurrentVersion != status.DesiredVersion {
			return fmt.Sprintf("%s %s to be %s at %s; it is %s at %s",
				kind, one.Name, phase, status.DesiredVersion, status.Phase, status.CurrentVersion), nil
		}
	}
	return "", nil
}
