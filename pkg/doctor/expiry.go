package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

// warnBefore is long enough for someone to return from a holiday.
const warnBefore = 14 * 24 * time.Hour

// Warning is about a credential that will soon expire.
type Warning struct {
	Secret  kube.Ref
	Expires time.Time
	// Text is one line. It names the secret, and the time in RFC 3339.
	Text string
}

// Warnings are one string in JSON, with a line for each.
type Warnings []Warning

// Lines returns the text of each.
func (w Warnings) Lines() (lines []string) {
	for _, warning := range w {
		lines = append(lines, warning.Text)
	}
	return lines
}

// MarshalText joins the lines.
func (w Warnings) MarshalText() ([]byte, error) { return []byte(strings.Join(w.Lines(), "\n")), nil }

// UnmarshalText gives each warning its Text alone.
func (w *Warnings) UnmarshalText(text []byte) error {
	*w = nil
	for line := range strings.Lines(string(text)) {
		*w = append(*w, Warning{Text: strings.TrimSpace(line)})
	}
	return nil
}

// expiryWarning returns one warning, or none if the credential has time left.
func (d *diagnosis) expiryWarning(secret kube.Ref, purpose string, expires time.Time) Warnings {
	if expires.IsZero() || expires.Sub(d.now) > warnBefore {
		return nil
	}
	text := fmt.Sprintf("the credential in the secret %s expires at %s: "+
		"run nightshift credentials, or make a new kubeconfig, then: %s",
		secret, expires.UTC().Format(time.RFC3339), d.rotateCommand(secret, purpose))
	return Warnings{{Secret: secret, Expires: expires, Text: words.OneLine(text)}}
}

// recordedWarning is expiryWarning for a time that a task has recorded. A rotation shows there only with the task's
// next run, so the Secret decides if it can be read.
func (d *diagnosis) recordedWarning(ctx context.Context, secret kube.Ref, purpose string, recorded time.Time) Warnings {
	warning := d.expiryWarning(secret, purpose, recorded)
	if warning == nil || d.NoSecrets {
		return warning
	}
	kubeconfig, err := account.Read(ctx, d.Konflux, secret)
	if err != nil || len(kubeconfig) == 0 {
		return warning
	}
	expires, err := account.FirstExpiry(kubeconfig)
	if err != nil {
		return warning
	}
	return d.expiryWarning(secret, purpose, expires)
}

// recordedExpiries warns by what the tasks left on a plan's Releases.
func (d *diagnosis) recordedExpiries(
	ctx context.Context, namespace string, purpose string, releases []konflux.Release,
) (warnings Warnings) {
	expiries := konflux.LatestExpiries(releases)
	for _, secret := range slices.Sorted(maps.Keys(expiries)) {
		ref := kube.Ref{Namespace: namespace, Name: secret}
		warnings = append(warnings, d.recordedWarning(ctx, ref, purpose, expiries[secret])...)
	}
	return warnings
}

// promotionExpiries tells the two namespaces apart. The promoter, which annotates a Release, has its Secret in the
// tenant's. The pipeline, which writes the status, has its own in the plan's target.
func (d *diagnosis) promotionExpiries(
	ctx context.Context, plan *konflux.ReleasePlan, releases []konflux.Release,
) Warnings {
	byPromoter, byPipeline := slices.Clone(releases), slices.Clone(releases)
	for i := range releases {
		byPromoter[i].Status.Artifacts = nil
		byPipeline[i].Annotations = nil
	}
	return append(d.recordedExpiries(ctx, plan.Namespace, account.Promoter, byPromoter),
		d.recordedExpiries(ctx, cmp.Or(plan.Spec.Target, plan.Namespace), "", byPipeline)...)
}

func (d *diagnosis) ownExpiry() Warnings {
	if d.OwnSecret == "" || d.Source.CI == nil {
		return nil
	}
	return d.expiryWarning(kube.Ref{Namespace: d.Namespace, Name: d.OwnSecret}, account.Watcher, d.Source.CI.Expires())
}

// prunerExpiry passes over a record that is long out of date, as a pruner that was removed leaves one.
func (d *diagnosis) prunerExpiry(ctx context.Context) Warnings {
	secret, expires := account.PrunerExpiry(ctx, d.Konflux, d.Namespace)
	if d.now.Sub(expires) > 2*warnBefore {
		return nil
	}
	return d.recordedWarning(ctx, secret, account.Pruner, expires)
}
