package doctor

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/kube"
)

func (d *diagnosis) checkKubeconfig(ctx context.Context) Link {
	if d.plan == nil {
		return unknownWithout("plan")
	}
	secret := kube.Ref{Namespace: d.plan.Spec.Target, Name: d.Secret}
	recorded := func() Warnings { return d.recordedExpiries(ctx, secret.Namespace, "", d.releases) }
	if d.NoSecrets {
		return expectedGap("the secret is not read; the link pipeline shows whether it works").withWarnings(recorded())
	}
	text, err := account.Read(ctx, d.Konflux, secret)
	if apierrors.IsForbidden(err) {
		return expectedGap("%v", err).withWarnings(recorded())
	}
	if apierrors.IsNotFound(err) {
		return broken("there is no secret %s", secret).
			withRemedy("create it with nightshift credentials, or name the one that the Pipeline mounts with --secret")
	}
	if err != nil {
		return unknown("%v", err).withWarnings(recorded())
	}
	ci, err := account.Connect(text, d.Source.Network)
	switch {
	case err != nil:
		return broken("the key kubeconfig of the secret %s: %v", secret, err).
			withRemedy("%s", d.rotate(secret))
	case !ci.Expires().IsZero() && ci.Expires().Before(d.now):
		return broken("the token in the secret %s expired %s", secret, d.ago(ci.Expires())).
			withRemedy("%s", d.rotate(secret))
	case d.Offline:
		return expectedGap("the secret %s holds a kubeconfig, which is not tried from saved objects", secret).
			withWarnings(d.expiryWarning(secret, "", ci.Expires()))
	case len(d.destinations) == 0:
		return unknownWithout("admission's destination")
	}
	link := d.tryCredential(ctx, secret, ci)
	if link.State == OK && d.Source.CI == nil {
		d.Source.CI, d.borrowedCI = ci, true
	}
	return link.withWarnings(d.expiryWarning(secret, "", ci.Expires()))
}

// rotate is the remedy for a credential that is of no use.
func (d *diagnosis) rotate(secret kube.Ref) string {
	return "run nightshift credentials, or make a new kubeconfig, then: " + d.rotateCommand(secret, "")
}

// tryCredential tags each destination in a dry run.
func (d *diagnosis) tryCredential(ctx context.Context, secret kube.Ref, ci *kube.Client) Link {
	err := account.ProveTagger(ctx, ci, d.destinations...)
	switch {
	case apierrors.IsUnauthorized(err):
		return broken("the secret %s: %v", secret, err).withRemedy("%s", d.rotate(secret))
	case apierrors.IsForbidden(err):
		return broken("the secret %s: %v", secret, err).
			withRemedy("apply ci/ as nightshift render writes it, or the sample rbac-ci.yaml, on %s", ci.Server())
	case errors.Is(err, account.ErrNoStream):
		// If it is the right cluster, the stream's link reports the missing stream.
		if d.Source.CI != nil && d.Source.CI.Server() != ci.Server() {
			return broken("the secret %s is for another cluster than %s: %v", secret, d.Source.CI.Server(), err).
				withRemedy("%s", d.rotate(secret))
		}
	case err != nil:
		return unknown("trying the secret %s: %v", secret, err)
	}
	if ci.Expires().IsZero() {
		return ok("the secret %s can tag", secret.Name)
	}
	return ok("the secret %s can tag until %s", secret.Name, ci.Expires().Format(time.DateOnly))
}
