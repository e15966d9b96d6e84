package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

// warnBefore leaves time for a holiday.
const warnBefore = 14 * 24 * time.Hour

// expiryWarning returns one warning, or none if the credential has time left.
func (d *diagnosis) expiryWarning(secret kube.Ref, purpose cisecret.Purpose, expires time.Time) []string {
	if expires.IsZero() || expires.Sub(d.now) > warnBefore {
		return nil
	}
	return []string{words.OneLine(fmt.Sprintf("the credential in the secret %s expires at %s: "+
		"make a new kubeconfig, then: %s",
		secret, expires.UTC().Format(time.RFC3339), d.rotateCommand(secret, purpose)))}
}

// recordedExpiries warns by what the tasks left on a plan's Releases. A rotation shows there with the next Release.
func (d *diagnosis) recordedExpiries(
	namespace string, purpose cisecret.Purpose, releases []konflux.Release,
) (warnings []string) {
	expiries := konflux.LatestExpiries(releases)
	for _, secret := range slices.Sorted(maps.Keys(expiries)) {
		ref := kube.Ref{Namespace: namespace, Name: secret}
		warnings = append(warnings, d.expiryWarning(ref, purpose, expiries[secret])...)
	}
	return warnings
}

// promotionExpiries tells the two namespaces apart. The promoter, which annotates a Release, has its Secret in the
// tenant's. The pipeline, which writes the status, has its own in the plan's target.
func (d *diagnosis) promotionExpiries(plan *konflux.ReleasePlan, releases []konflux.Release) []string {
	byPromoter, byPipeline := slices.Clone(releases), slices.Clone(releases)
	for i := range releases {
		byPromoter[i].Status.Artifacts = nil
		byPipeline[i].Annotations = nil
	}
	return append(d.recordedExpiries(plan.Namespace, cisecret.Promoter, byPromoter),
		d.recordedExpiries(cmp.Or(plan.Spec.Target, plan.Namespace), "", byPipeline)...)
}

func (d *diagnosis) ownExpiry() []string {
	if d.OwnSecret == "" || d.Source.CI == nil {
		return nil
	}
	return d.expiryWarning(kube.Ref{Namespace: d.Namespace, Name: d.OwnSecret}, cisecret.Watcher, d.Source.CI.Expires())
}
