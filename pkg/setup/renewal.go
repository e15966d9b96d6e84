package setup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/notify"
)

// ProveTenant must come before any Secret is written. A login to the CI cluster changes the current context, and that
// cluster may have a namespace of the tenant's name.
func (c *Config) ProveTenant(ctx context.Context, cluster *kube.Client) error {
	_, err := konflux.ReleasePlans.List(ctx, cluster, c.Namespace, "")
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return fmt.Errorf("%s is not Konflux, or %s is not your tenant there: set contexts.konflux, or give --context: %w",
			cluster.Server(), c.Namespace, err)
	}
	if err != nil {
		return fmt.Errorf("listing the ReleasePlans in %s: %w", c.Namespace, err)
	}
	return nil
}

// Renewal returns the renewal of the file's credentials, which still lacks the user's other logins. kept says why one
// of them is left alone, or is "".
func (c *Config) Renewal(ctx context.Context, cluster *kube.Client) (renewal cisecret.Renewal, kept string, err error) {
	renewal = cisecret.Renewal{Needs: c.Credentials(), Konflux: cluster}
	renewal.Running = func(ctx context.Context) ([]string, error) { return c.running(ctx, cluster) }
	live, err := konflux.Admissions.Get(ctx, cluster, c.Admission())
	if apierrors.IsNotFound(err) || (err == nil && PipelineOf(live) != "") {
		return renewal, "", nil
	}
	if err != nil {
		return renewal, "", fmt.Errorf("reading ReleasePlanAdmission %s: %w", c.Admission(), err)
	}
	// Another pipeline may need more rights than the tagger has, as oc tag does.
	tagger := renewal.Needs[0].Secret
	secret, err := account.Find(ctx, cluster, tagger)
	if len(account.KubeconfigIn(secret)) > 0 && live.Spec.Pipeline.PipelineRef.Resolver != "" {
		renewal.Needs = renewal.Needs[1:]
		kept = fmt.Sprintf("the secret %s is kept, as the admission still runs a pipeline that is not nightshift's: "+
			"run this again after the switch", tagger)
	}
	return renewal, kept, err
}

// running names the unfinished Releases that may have mounted one of the file's Secrets: those of its own plans, and
// those of any other that publishes nightlies from the same namespace.
func (c *Config) running(ctx context.Context, cluster *kube.Client) (names []string, _ error) {
	plans, err := konflux.ReleasePlans.List(ctx, cluster, c.Namespace, "")
	if err != nil {
		return nil, fmt.Errorf("listing the ReleasePlans in %s: %w", c.Namespace, err)
	}
	mounts := func(a *konflux.Admission) bool { return hasDestination(a) || a.Rollout() != nil }
	admissions, err := konflux.Admissions.Select(ctx, cluster, c.Admission().Namespace, "", mounts)
	if err != nil {
		return nil, fmt.Errorf("listing the ReleasePlanAdmissions in %s: %w", c.Admission().Namespace, err)
	}
	mounting := c.Plans()
	for _, plan := range plans {
		if _, isAnother := plan.Match(admissions); isAnother == nil {
			mounting = append(mounting, plan.Name)
		}
	}
	releases, err := konflux.Releases.Select(ctx, cluster, c.Namespace, "", func(r *konflux.Release) bool {
		return !r.Finished() && slices.Contains(mounting, r.Spec.ReleasePlan)
	})
	if err != nil {
		return nil, fmt.Errorf("listing the Releases in %s: %w", c.Namespace, err)
	}
	for _, release := range releases {
		names = append(names, release.Name)
	}
	return names, nil
}

// ErrNoWebhook matches the error for a watcher that has nowhere to post.
var ErrNoWebhook = errors.New("the watcher has no webhook")

// Hooks are the watcher's URLs, which are secrets. One that is nil stays as it is.
type Hooks struct{ Webhook, Heartbeat []byte }

// StoreHooks puts the URLs in the watcher's Secret. With none to store, it only checks that the Secret will do.
func (c *Config) StoreHooks(ctx context.Context, cluster *kube.Client, hooks Hooks) (changed bool, _ error) {
	old, err := account.Find(ctx, cluster, c.Webhook())
	if err != nil {
		return false, err
	}
	data := map[string][]byte{}
	for key, given := range map[string][]byte{"url": hooks.Webhook, "heartbeat": hooks.Heartbeat} {
		if given != nil {
			data[key] = bytes.TrimSpace(given)
		}
	}
	for _, key := range []string{"url", "heartbeat"} {
		text, isThere := data[key]
		if !isThere && old != nil {
			text, isThere = old.Data[key]
		}
		if !isThere && key == "url" {
			return false, fmt.Errorf("%w in the secret %s", ErrNoWebhook, c.Webhook())
		}
		if _, err := notify.ParseHook(string(text)); isThere && err != nil {
			return false, fmt.Errorf("the key %s of the secret %s: %w", key, c.Webhook(), err)
		}
	}
	return account.Write(ctx, cluster, c.Webhook(), old, data)
}
