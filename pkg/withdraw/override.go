package withdraw

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/stream"
)

// reject returns the reason that the override then has, and whether that is an earlier rejection's.
func (j Job) reject(ctx context.Context) (record string, already bool, err error) {
	user, err := j.Source.CI.User(ctx)
	if err != nil {
		return "", false, err
	}
	now := time.Now().UTC().Format(time.RFC3339)
	ours := fmt.Sprintf("withdrawn by %s at %s: %s", user, now, j.Reason)
	tries := 0
	err = kube.RetryOnConflict(func() (err error) {
		tries++
		record, already, err = j.tryToReject(ctx, ours)
		return err
	})
	if apierrors.IsConflict(err) { // The controller writes to the payload whenever a job changes.
		return "", false, network.Unavailable(j.explain(err))
	}
	// If a reply was lost, the retry was a conflict, and the last try has found our own write.
	wasOurs := tries > 1 && record == ours
	return record, already && !wasOurs, j.explain(err)
}

// tryToReject writes only to the payload as it was read, so that of two withdrawals the first one's record stays.
func (j Job) tryToReject(ctx context.Context, reason string) (record string, already bool, err error) {
	ci, ref := j.Source.CI, kube.Ref{Namespace: j.Source.Imagestream.Namespace, Name: j.Tag}
	current, err := releasecontroller.Payloads.Get(ctx, ci, ref)
	if err != nil {
		return "", false, err
	}
	if err := current.CheckOwner(j.Source.Imagestream.Name); err != nil {
		return "", false, err
	}
	if stream.State(current.Spec.Override.Verdict) == stream.Rejected {
		return current.Spec.Override.Reason, true, nil
	}
	patch := current.OverridePatch(releasecontroller.Override{Verdict: string(stream.Rejected), Reason: reason})
	if j.DryRun {
		ci = ci.DryRun()
	}
	_, err = releasecontroller.Payloads.Patch(ctx, ci, ref, patch)
	return reason, false, err
}

func (j Job) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%s %w, as it has no ReleasePayload: if it was adopted just now, try again",
			j.Tag, ErrNoVerdict)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("withdrawing %s: %w: that takes get and patch on releasepayloads in namespace %s",
			j.Tag, err, j.Source.Imagestream.Namespace)
	}
	return fmt.Errorf("withdrawing %s: %w", j.Tag, err)
}
