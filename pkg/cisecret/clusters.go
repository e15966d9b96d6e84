package cisecret

import (
	"context"
	"fmt"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

// Cluster is a managed cluster that nightlies are rolled out to.
type Cluster struct {
	Name string
	// Proxy is the URL of ACM's cluster proxy, if the cluster is reached through that and not through a context.
	Proxy string
	// allowUnverified lets the kubeconfig lack its context.
	allowUnverified bool
	// inWaves asks for the rights that only waves need. allowUncheckedTenants leaves out those to check the tenants.
	inWaves, allowUncheckedTenants bool
}

// permissions returns those that a rollout to the cluster needs on the cluster itself, or else those on the hub.
func (c Cluster) permissions(onHosting bool) (permissions []kube.Permission) {
	skipped := map[account.When]bool{account.InWaves: !c.inWaves, account.ToCheckTenants: c.allowUncheckedTenants}
	for _, r := range Hub.account().Needs {
		if r.OnHosting == onHosting && !skipped[r.Needed] {
			permissions = append(permissions, r.In(c.Name)...)
		}
	}
	return permissions
}

// Clusters lists those that the admissions of a namespace roll out to. A cluster is there once for each admission. The
// credential is the hub's, which is asked for the clusters of any waves.
func (c *Credential) Clusters(ctx context.Context, cluster *kube.Client, namespace string) (all []Cluster, _ error) {
	rollsOut := func(a *konflux.Admission) bool { return a.Rollout() != nil }
	admissions, err := konflux.Admissions.Select(ctx, cluster, namespace, "", rollsOut)
	if err != nil {
		return nil, fmt.Errorf("listing the ReleasePlanAdmissions in %s: %w", namespace, err)
	}
	for _, admission := range admissions {
		var settings fleet.Settings
		var clusters []Cluster
		if err = document.Decode(admission.Rollout().Settings, &settings); err == nil {
			clusters, err = c.clustersOf(ctx, settings)
		}
		if err != nil {
			return nil, fmt.Errorf("finding the clusters of ReleasePlanAdmission %s with the new kubeconfig: %w",
				admission.Name, err)
		}
		all = append(all, clusters...)
	}
	return all, nil
}

func (c *Credential) clustersOf(ctx context.Context, settings fleet.Settings) (clusters []Cluster, _ error) {
	if len(settings.Clusters)+len(settings.Waves) == 0 {
		return nil, nil
	}
	layout, err := settings.Layout(ctx, c.CI)
	if err != nil {
		return nil, err
	}
	for _, name := range layout.Clusters() {
		clusters = append(clusters, Cluster{
			Name: name, Proxy: settings.ClusterProxy, allowUnverified: settings.AllowUnverified,
			inWaves: len(settings.Waves) > 0, allowUncheckedTenants: settings.AllowUnchecked,
		})
	}
	return clusters, nil
}
