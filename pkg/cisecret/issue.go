package cisecret

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

const lifetime = 365 * 24 * time.Hour

// ErrMayNotMint matches the error that says what to ask an administrator for.
var ErrMayNotMint = errors.New("you may neither make nor read a token")

// An anchor is an empty Secret beside the account. A token is bound to it, and so dies when it is deleted.
type anchor struct {
	metav1.ObjectMeta
	cluster *kube.Client
}

const (
	anchorLabel = "app.kubernetes.io/managed-by"
	// ownerLabel tells the anchors of one Secret on one Konflux cluster from those of another that has the same account.
	ownerLabel = "nightshift-secret"
)

func (a anchor) revoke(ctx context.Context) error {
	if err := resources.Secrets.Delete(ctx, a.cluster, kube.RefOf(&a), a.UID); err != nil {
		return fmt.Errorf("revoking a token by deleting the secret %s on %s: %w", kube.RefOf(&a), a.cluster.Server(), err)
	}
	return nil
}

// An issuer gets a token of one account on one cluster, with the user's own login there.
type issuer struct {
	Need
	// context is the name that the cluster gets in the new kubeconfig.
	context string
	login   *kube.Client
	owner   string
	// earlier are the tokens that the Secret holds.
	earlier []token

	address *clientcmdapi.Cluster
	token   string
	// made is the new token's anchor, and older are those that are due to be revoked.
	made  *anchor
	older []anchor
}

func ownerOf(konflux *kube.Client, secret kube.Ref) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(konflux.Server()+" "+secret.String())))[:32]
}

// issue makes no token in a dry run, but still finds one that is stored.
func (i *issuer) issue(ctx context.Context, dryRun bool) (err error) {
	if i.address, err = i.login.Address(); err != nil {
		return err
	}
	mayMint, err := i.login.Can(ctx, i.toMint())
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("log in to %s again: %w", i.login.Server(), err)
	}
	if err == nil {
		err = i.findOlder(ctx)
	}
	switch {
	case err != nil:
		return err
	case !mayMint:
		return i.readStored(ctx)
	case dryRun:
		_, err = resources.ServiceAccounts.Get(ctx, i.login, i.Account)
		if apierrors.IsForbidden(err) {
			return nil
		}
	default:
		if err = i.mint(ctx); err == nil && i.HasStoredToken && isShortLived(i.token) {
			return i.takeStoredInstead(ctx)
		}
	}
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%s has no service account %s: apply the rendered files for that cluster first",
			i.login.Server(), i.Account)
	}
	return err
}

func (i *issuer) toMint() kube.Permission {
	return kube.Permission{
		Verb: "create", Resource: "serviceaccounts", Subresource: "token",
		Namespace: i.Account.Namespace, Name: i.Account.Name,
	}
}

// findOlder must come after the Secret was read, and before it is written. Another run whose anchor it finds has then
// read the Secret too, so only one of the two can write, and only that one revokes.
func (i *issuer) findOlder(ctx context.Context) error {
	found, err := resources.Secrets.List(ctx, i.login, i.Account.Namespace, anchorLabel+"=nightshift,"+ownerLabel)
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("listing the earlier tokens' secrets on %s: %w", i.login.Server(), err)
	}
	for _, secret := range found {
		// A colleague may reach Konflux at another address, and so have written another owner.
		isBound := slices.ContainsFunc(i.earlier, func(t token) bool { return t.boundUID == secret.UID })
		if secret.Labels[ownerLabel] == i.owner || (isBound && secret.Annotations[ownerLabel] == i.Secret.String()) {
			i.older = append(i.older, anchor{secret.ObjectMeta, i.login})
		}
	}
	return nil
}

// mint binds the token to an anchor, unless the user may not make one.
func (i *issuer) mint(ctx context.Context) error {
	wanted := corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
	wanted.Name = i.Account.Name + "-" + strings.ToLower(rand.Text()[:10])
	wanted.Labels = map[string]string{anchorLabel: "nightshift", ownerLabel: i.owner}
	wanted.Annotations = map[string]string{
		ownerLabel:                  i.Secret.String(),
		"kubernetes.io/description": "Deleting this revokes a token of " + i.Account.Name + ".",
	}
	made, err := resources.Secrets.Create(ctx, i.login, i.Account.Namespace, &wanted)
	if apierrors.IsAlreadyExists(err) { // The reply was lost.
		made, err = resources.Secrets.Get(ctx, i.login, kube.Ref{Namespace: i.Account.Namespace, Name: wanted.Name})
	}
	if err == nil {
		i.made = &anchor{made.ObjectMeta, i.login}
	} else if !apierrors.IsForbidden(err) {
		return fmt.Errorf("making the secret to which the token is bound: %w", err)
	}
	if i.token, err = i.login.CreateToken(ctx, i.Account, lifetime, made); err != nil {
		return fmt.Errorf("making a token of %s: %w", i.Account, err)
	}
	return nil
}

func isShortLived(token string) bool {
	expires := claimsOf(token)["exp"]
	return expires.Exists() && time.Until(time.Unix(expires.Int(), 0)) < ShortLived
}

// takeStoredInstead keeps the new token if the stored one may not be read.
func (i *issuer) takeStoredInstead(ctx context.Context) error {
	err := i.readStored(ctx)
	if errors.Is(err, ErrMayNotMint) {
		return nil
	}
	discard(ctx, []*issuer{i})
	i.made = nil
	return err
}

// readStored takes the token that the cluster keeps in a Secret of the account's.
func (i *issuer) readStored(ctx context.Context) error {
	isOfAccount := func(s *corev1.Secret) bool {
		return s.Type == corev1.SecretTypeServiceAccountToken &&
			s.Annotations[corev1.ServiceAccountNameKey] == i.Account.Name &&
			len(s.Data[corev1.ServiceAccountTokenKey]) > 0
	}
	found, err := resources.Secrets.Select(ctx, i.login, i.Account.Namespace, "", isOfAccount)
	if apierrors.IsForbidden(err) {
		var usual *corev1.Secret
		if usual, err = resources.Secrets.Get(ctx, i.login, i.TokenSecret()); err == nil && isOfAccount(usual) {
			found = []corev1.Secret{*usual}
		}
	}
	switch {
	case len(found) > 0:
		newest := slices.MaxFunc(found, func(a, b corev1.Secret) int {
			return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
		})
		i.token = string(newest.Data[corev1.ServiceAccountTokenKey])
		return nil
	case err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err):
		return fmt.Errorf("looking for a token secret of %s: %w", i.Account, err)
	}
	return fmt.Errorf("%w of %s on %s: ask an administrator for the rule %s; or for the token secret %s and "+
		"the right to get it, which the key tokenSecrets renders for the CI cluster",
		ErrMayNotMint, i.Account, i.login.Server(), i.toMint().Rule(), i.TokenSecret().Name)
}

// kubeconfigOf has a context for each issuer. The first is the current one.
func kubeconfigOf(issuers []*issuer) ([]byte, error) {
	file := clientcmdapi.NewConfig()
	file.CurrentContext = issuers[0].context
	for _, i := range issuers {
		file.Clusters[i.context], file.AuthInfos[i.context] = i.address, &clientcmdapi.AuthInfo{Token: i.token}
		file.Contexts[i.context] = &clientcmdapi.Context{Cluster: i.context, AuthInfo: i.context}
	}
	return clientcmd.Write(*file)
}
