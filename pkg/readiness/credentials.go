package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/setup"
)

const renew = "run nightshift credentials"

func mayNotRead(err error) Part {
	return part(Unknown, "%v", err).remedy("run this as an admin of the tenant, who may read Secrets")
}

func (p *proof) checkCredential(ctx context.Context, need cisecret.Need) Part {
	secret, err := account.Find(ctx, p.Konflux, need.Secret)
	switch {
	case apierrors.IsForbidden(err):
		return mayNotRead(err)
	case err != nil:
		return failure(err, "check your login")
	case secret == nil:
		return part(Broken, "there is no secret %s", need.Secret).remedy(renew)
	}
	credential, err := cisecret.Parse(account.KubeconfigIn(secret), p.Network)
	if err != nil {
		return part(Broken, "the key kubeconfig of the secret %s: %v", need.Secret, err).remedy(renew)
	}
	use, err := need.UseOf(ctx, credential)
	if err == nil {
		err = credential.ProveNeeds(ctx, use)
	}
	if need.Purpose == cisecret.Tagger && !apierrors.IsUnauthorized(err) {
		p.tagger = credential.CI
	}
	var spare []kube.Permission
	if err == nil || errors.Is(err, account.ErrNoStream) { // The stream's own part says that.
		spare, err = credential.Spare(ctx, use)
	}
	if err != nil {
		return failure(fmt.Errorf("the secret %s: %w", need.Secret.Name, err), "apply the rendered accounts, and "+renew)
	}
	return describeWorking(need, credential.FirstExpiry(), spare)
}

func describeWorking(need cisecret.Need, expires time.Time, spare []kube.Permission) Part {
	works := "the secret " + need.Secret.Name + " works, and does not expire"
	if !expires.IsZero() {
		works = "the secret " + need.Secret.Name + " works until " + expires.Format(time.DateOnly)
	}
	var rights []string
	for _, permission := range spare {
		if right := permission.Verb + " " + permission.Resource; !slices.Contains(rights, right) {
			rights = append(rights, right)
		}
	}
	switch {
	case len(rights) > 0:
		return part(Warning, "%s, but can also %s", works, words.List(rights)).
			remedy("%s, and bind no other Role to %s", renew, need.Account)
	case !expires.IsZero() && time.Until(expires) < cisecret.ShortLived:
		return part(Warning, "%s", works).remedy(renew)
	}
	return part(OK, "%s", works)
}

// checkWebhook posts nothing.
func (p *proof) checkWebhook(ctx context.Context) Part {
	_, err := p.config.StoreHooks(ctx, p.Konflux, setup.Hooks{})
	switch {
	case apierrors.IsForbidden(err):
		return mayNotRead(err)
	case err != nil:
		return failure(err, renew+" --webhook-file FILE")
	}
	return part(OK, "the secret %s holds a URL", p.config.Webhook().Name)
}

// checkStream asks as the pipeline would, so that a credential for the wrong cluster shows.
func (p *proof) checkStream(ctx context.Context, ref kube.Ref) Part {
	ci := cmp.Or(p.tagger, p.CI)
	if ci == nil {
		return part(Unknown, "there is no credential with which to read it").remedy(renew)
	}
	stream, err := imagestream.Get(ctx, ci, ref)
	const remedy = "correct the stream in the file, or give it the annotation of a release controller's config"
	switch {
	case err != nil:
		return part(Unknown, "%v", err).remedy("mend the tagger's credential")
	case !stream.Exists:
		return part(Broken, "%s has no such imagestream", ci.Server()).remedy(remedy)
	case stream.Config == "":
		return part(Broken, "no release controller watches it, so a Release would be refused").remedy(remedy)
	case stream.Full():
		return part(Broken, "it is full").remedy("run nightshift prune --stream %s", ref)
	}
	return part(OK, "a release controller watches it")
}
