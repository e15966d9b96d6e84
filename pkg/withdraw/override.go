package withdraw

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/stream"
)

var payloads = kube.Resource[payload]{Group: "release.openshift.io", Version: "v1alpha1", Resource: "releasepayloads"}

// A payload is the part of a ReleasePayload that is read, and also the patch that is sent.
type payload struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Spec struct {
		Coordinates struct {
			Imagestream string `json:"imagestreamName"`
		} `json:"payloadCoordinates,omitzero"`
		Override override `json:"payloadOverride"`
	} `json:"spec"`
}

type override struct {
	Verdict stream.State `json:"override"`
	Reason  string       `json:"reason"`
}

// The controller writes to the payload whenever a job changes, and each such write is a conflict.
const maxConflicts = 10

// reject returns the reason that the override then has, and whether that is an earlier rejection's.
func (j Job) reject(ctx context.Context) (record string, already bool, err error) {
	user, err := j.Source.CI.User(ctx)
	if err != nil {
		return "", false, err
	}
	now := time.Now().UTC().Format(time.RFC3339)
	ours := fmt.Sprintf("withdrawn by %s at %s: %s", user, now, j.Reason)
	for conflicts := range maxConflicts {
		record, already, err = j.tryToReject(ctx, ours)
		if !apierrors.IsConflict(err) {
			// If a reply was lost, the retry was a conflict, and this try has found our own write.
			wasOurs := conflicts > 0 && record == ours
			return record, already && !wasOurs, j.explain(err)
		}
	}
	return "", false, network.Unavailable(j.explain(err))
}

// tryToReject writes only to the payload as it was read, so that of two withdrawals the first one's record stays.
func (j Job) tryToReject(ctx context.Context, reason string) (record string, already bool, err error) {
	ci, ref := j.Source.CI, kube.Ref{Namespace: j.Source.Imagestream.Namespace, Name: j.Tag}
	current, err := payloads.Get(ctx, ci, ref)
	if err != nil {
		return "", false, err
	}
	if owner := current.Spec.Coordinates.Imagestream; owner != "" && owner != j.Source.Imagestream.Name {
		return "", false, fmt.Errorf("the ReleasePayload of its name belongs to imagestream %s", owner)
	}
	if current.Spec.Override.Verdict == stream.Rejected {
		return current.Spec.Override.Reason, true, nil
	}
	patch := payload{Metadata: current.Metadata}
	patch.Spec.Override = override{Verdict: stream.Rejected, Reason: reason}
	if j.DryRun {
		ci = ci.DryRun()
	}
	_, err = payloads.Patch(ctx, ci, ref, patch)
	return reason, false, err
}

func (j Job) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%s has no verdict to override, as it has no ReleasePayload: if it was adopted just now, try again",
			j.Tag)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("withdrawing %s: %w: that takes get and patch on releasepayloads in namespace %s",
			j.Tag, err, j.Source.Imagestream.Namespace)
	}
	return fmt.Errorf("withdrawing %s: %w", j.Tag, err)
}
