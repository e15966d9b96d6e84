package olm

import (
	"context"
	"fmt"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/poll"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

// A stage is what a resubscription does next. It goes from catalogs to deletion to installation, and
// then it is done. Each stage can be repeated.
type stage int

const (
	stageDone stage = iota
	// stageCatalogs points the catalogs at their new indexes, and waits until they offer the operators.
	stageCatalogs
	// stageDeletion deletes the old Subscriptions and ClusterServiceVersions.
	stageDeletion
	// stageInstallation subscribes again, and waits for the new operators. It deletes nothing.
	stageInstallation
)

// Run carries the plan out. It can be stopped at any point: a new plan then resumes.
func (p *Plan) Run(ctx context.Context) error {
	if p.stage == stageDone {
		return nil
	}
	stateFile := p.job.StateFile
	if err := p.journal.write(stateFile); err != nil {
		return err
	}
	for p.stage != stageDone {
		next, err := p.runStage(ctx)
		if err != nil {
			return fmt.Errorf("%w; run it again to resume from %s", err, stateFile)
		}
		p.stage = next
	}
	return os.Rename(stateFile, stateFile+".done")
}

// runStage returns the stage that follows if this one succeeds.
func (p *Plan) runStage(ctx context.Context) (next stage, err error) {
	switch p.stage {
	case stageCatalogs:
		return stageDeletion, p.job.prepareCatalogs(ctx, p.journal)
	case stageDeletion:
		return stageInstallation, p.job.deleteOperators(ctx, p.journal)
	default:
		return stageDone, p.job.installOperators(ctx, p.journal)
	}
}

func (r Resubscription) deleteOperators(ctx context.Context, j *journal) error {
	// The catalogs have changed since the plan was made, and the hub may have.
	if err := r.checkEngineReturns(ctx, j, nil); err != nil {
		return err
	}
	for _, o := range j.Operators {
		err := poll.Await(ctx, r.Log, r.Timeout, func(ctx context.Context) (string, error) { return r.deleteNext(ctx, o) })
		if err != nil {
			return err
		}
	}
	j.Deleted = true
	return j.write(r.StateFile)
}

// deleteNext deletes the next thing that is left of an operator, and returns "" once the operator is gone. The
// Subscription goes before the CSV, which a live Subscription would bring back.
func (r Resubscription) deleteNext(ctx context.Context, o savedOperator) (waitingFor string, err error) {
	live, err := subscriptionsTo(ctx, r.Hub, o.Subscription.Namespace, o.Subscription.packageName())
	if err != nil {
		return "", err
	}
	if len(live) > 0 {
		s := &live[0]
		return "Subscription " + s.Name + " to go", subscriptions.Delete(ctx, r.Hub, kube.RefOf(s), s.UID)
	}
	// The saved Subscription has no status, and the CSV's name need not begin with the package's.
	saved := *o.Subscription
	saved.Status.InstalledCSV = o.CSV.Name
	installed, err := serviceVersionsOf(ctx, r.Hub, &saved)
	if err != nil {
		return "", err
	}
	if len(installed) > 0 {
		c := &installed[0]
		return "ClusterServiceVersion " + c.Name + " to go", serviceVersions.Delete(ctx, r.Hub, kube.RefOf(c), c.UID)
	}
	return r.lookAtOldPods(ctx, o.CSV)
}

// lookAtOldPods returns "" once the Deployments of a deleted CSV are gone, and their pods too.
func (r Resubscription) lookAtOldPods(ctx context.Context, deleted *serviceVersion) (waitingFor string, err error) {
	for _, deployment := range deleted.Spec.Install.Spec.Deployments {
		_, err := resources.Deployments.Get(ctx, r.Hub, kube.Ref{Namespace: deleted.Namespace, Name: deployment.Name})
		if !apierrors.IsNotFound(err) {
			return "Deployment " + deployment.Name + " to go", err
		}
		if deployment.Spec.Selector == nil {
			continue
		}
		left, err := resources.Pods.List(ctx, r.Hub, deleted.Namespace, metav1.FormatLabelSelector(deployment.Spec.Selector))
		if err != nil || len(left) > 0 {
			return "the pods of " + deployment.Name + " to go", err
		}
	}
	return "", nil
}
