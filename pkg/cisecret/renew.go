package cisecret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// A Need is one credential that a tenant must have.
type Need struct {
	Purpose Purpose
	// Secret is on Konflux. Account is on the CI cluster, or on the hub and each hosting cluster.
	Secret, Account kube.Ref
	// Streams are for every purpose but Hub, and Rollout is for that.
	Streams []kube.Ref
	Rollout fleet.Settings
	// HasStoredToken is set if the account has a token Secret, to be taken where a new token would not last.
	HasStoredToken bool
}

// TokenSecret is where the account's token is looked for first, by a user who may not make one.
func (n Need) TokenSecret() kube.Ref {
	return kube.Ref{Namespace: n.Account.Namespace, Name: n.Account.Name + "-token"}
}

// UseOf returns what must be proven of a credential for this need. For the hub, it is asked for the clusters.
func (n Need) UseOf(ctx context.Context, c *Credential) (use Use, err error) {
	use = Use{Purpose: n.Purpose, Streams: n.Streams}
	if n.Purpose == Hub {
		if use.Clusters, err = c.clustersOf(ctx, n.Rollout); err != nil {
			return use, fmt.Errorf("finding the rollout's clusters: %w", err)
		}
	}
	return use, nil
}

// A Renewal gives a tenant new credentials, with the user's own logins. Wherever it stops, each Secret still holds a
// token that works: a token is proven before it is stored, and revoked only after the next one is.
type Renewal struct {
	Needs []Need
	// Konflux, CI and Hub are the user's logins. Hosting has a context named after each hosting cluster.
	Konflux, CI, Hub *kube.Client
	Hosting          kube.Kubeconfig
	// Running names the Releases that may have mounted a Secret before it was written.
	Running func(context.Context) ([]string, error)
	DryRun  bool
	Network network.Policy
}

// Renewed is what became of one Need.
type Renewed struct {
	Secret  string  `json:"secret"`
	Purpose Purpose `json:"purpose"`
	// Changed is set if the Secret has, or after a dry run would have, a new token.
	Changed bool `json:"changed"`
	// Present is false if the Secret holds no kubeconfig. Expires is that one's expiry, or zero if it has none.
	Present bool      `json:"present"`
	Expires time.Time `json:"expires,omitzero"`
	// Revoked counts the earlier tokens that were revoked, and Left those that are ours to revoke and were not.
	Revoked int `json:"revoked"`
	Left    int `json:"left"`
	// StillValid has a sentence for each earlier token that is not ours to revoke.
	StillValid []string `json:"stillValid,omitempty"`
	Error      string   `json:"error,omitempty"`

	secret kube.Ref
	older  []anchor
}

// ErrLeft matches the error of a Renewal that has stored every credential, but could not revoke the earlier ones yet.
var ErrLeft = errors.New("the earlier tokens still work")

// Run renews each credential that it can. One that fails does not hold up the others.
func (r Renewal) Run(ctx context.Context) (all []Renewed, _ error) {
	var failures []error
	for _, need := range r.Needs {
		renewed, err := r.renew(ctx, need)
		if err != nil {
			renewed.Error, failures = err.Error(), append(failures, fmt.Errorf("the secret %s: %w", need.Secret, err))
		}
		all = append(all, renewed)
	}
	if r.DryRun {
		return all, cmp.Or(failures...)
	}
	return all, cmp.Or(append(failures, r.revokeOlder(ctx, all))...)
}

func (r Renewal) renew(ctx context.Context, need Need) (done Renewed, err error) {
	done = Renewed{Secret: need.Secret.String(), Purpose: need.Purpose, secret: need.Secret}
	old, err := account.Find(ctx, r.Konflux, need.Secret)
	if err != nil {
		return done, err
	}
	earlier := account.KubeconfigIn(old)
	if current, err := Parse(earlier, r.Network); err == nil {
		done.Present, done.Expires = true, current.FirstExpiry()
	}
	issuers, err := r.issue(ctx, need, tokensIn(earlier))
	if err != nil {
		discard(ctx, issuers)
		return done, err
	}
	next, changed, err := r.store(ctx, need, old, issuers)
	// After any other error the write may have landed. The next run then revokes the token that is not in use.
	if errors.Is(err, ErrUnproven) || errors.Is(err, account.ErrChanged) {
		discard(ctx, issuers)
	}
	if done.Changed = changed; err != nil {
		return done, err
	}
	for _, i := range issuers {
		done.older = append(done.older, i.older...)
	}
	if done.Left = len(done.older); !r.DryRun {
		done.Present, done.Expires = true, next.FirstExpiry()
		done.StillValid = next.stillValid(ctx, earlier, done.older)
	}
	return done, nil
}

// issue returns the issuers that it has used, even with an error.
func (r Renewal) issue(ctx context.Context, need Need, earlier []token) ([]*issuer, error) {
	newIssuer := func(context string, login *kube.Client) *issuer {
		return &issuer{Need: need, context: context, login: login, owner: ownerOf(r.Konflux, need.Secret), earlier: earlier}
	}
	if need.Purpose != Hub {
		only := newIssuer("ci", r.CI)
		return []*issuer{only}, only.issue(ctx, r.DryRun)
	}
	// A cluster's name cannot have a colon, so this is no cluster's context.
	issuers := []*issuer{newIssuer("acm:hub", r.Hub)}
	if err := issuers[0].issue(ctx, r.DryRun); err != nil || need.Rollout.ClusterProxy != "" {
		return issuers, err
	}
	logins, err := r.hostingLogins(ctx, need, issuers[0])
	if err != nil {
		return issuers, err
	}
	for _, name := range slices.Sorted(maps.Keys(logins)) {
		issuers = append(issuers, newIssuer(name, logins[name]))
	}
	return issuers, parallel.Summary(parallel.Each(issuers[1:], rollout.AtOnce, func(i *issuer) error {
		return i.issue(ctx, r.DryRun)
	}))
}

// hostingLogins returns the user's login on each cluster of the rollout, but for the hub itself.
func (r Renewal) hostingLogins(ctx context.Context, need Need, hub *issuer) (map[string]*kube.Client, error) {
	layout, err := need.Rollout.Layout(ctx, hub.login)
	if err != nil {
		return nil, fmt.Errorf("finding the rollout's clusters: %w", err)
	}
	override := rollout.Override{Hub: hub.login}
	missing, err := override.Connect(ctx, r.Hosting, r.Network, "", layout.Clusters())
	if need.Rollout.AllowUnverified { // But a cluster that can be verified now must stay so.
		missing = slices.DeleteFunc(missing, func(name string) bool {
			return !slices.ContainsFunc(hub.earlier, func(t token) bool { return t.context == name })
		})
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("your kubeconfig has no context named %s: log in there and rename the context, "+
			"or set rollout.clusterProxy", words.List(missing))
	}
	return override.Hosting, err
}

// store proves the new credential and writes it. A dry run has made no token, so it asks only whether it may write.
func (r Renewal) store(
	ctx context.Context, need Need, old *corev1.Secret, issuers []*issuer,
) (next *Credential, changed bool, err error) {
	text, err := kubeconfigOf(issuers)
	if err != nil {
		return nil, false, err
	}
	konflux := r.Konflux
	if r.DryRun {
		konflux = konflux.DryRun()
	}
	if r.DryRun && slices.ContainsFunc(issuers, func(i *issuer) bool { return i.token == "" }) {
		changed, err = account.Write(ctx, konflux, need.Secret, old, map[string][]byte{account.KubeconfigKey: text})
		return nil, changed, err
	}
	if next, err = Parse(text, r.Network); err != nil {
		return nil, false, err
	}
	use, err := need.UseOf(ctx, next)
	if err != nil {
		return nil, false, fmt.Errorf("%w: %w", ErrUnproven, err)
	}
	if need.Purpose == Tagger { // Every nightly's admission in the namespace mounts this one Secret.
		others, err := Destinations(ctx, r.Konflux, need.Secret.Namespace)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, false, fmt.Errorf("%w: %w", ErrUnproven, err)
		}
		isOurs := func(stream kube.Ref) bool { return slices.Contains(need.Streams, stream) }
		use.Streams = slices.Concat(need.Streams, slices.DeleteFunc(others, isOurs))
	}
	// The account is there, so it is the right cluster even if a stream is not.
	changed, err = next.store(ctx, konflux, need.Secret, old, use, true)
	return next, changed, err
}
