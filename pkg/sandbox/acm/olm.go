package acm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
)

// The namespaces and the catalog of the stand-in for OLM.
var (
	Catalog = kube.Ref{Namespace: "openshift-marketplace", Name: "acm-custom-registry"}
	acm     = product{"advanced-cluster-management", kube.Ref{Namespace: "open-cluster-management", Name: "acm-operator-subscription"}}
	mce     = product{"multicluster-engine", kube.Ref{Namespace: "multicluster-engine", Name: "multicluster-engine"}}
)

type product struct {
	name         string
	subscription kube.Ref
}

// Every build has the same version, which is why nothing upgrades by itself.
func (p product) csv() kube.Ref {
	return kube.Ref{Namespace: p.subscription.Namespace, Name: p.name + ".v2.10.5"}
}

func (p product) deployment() kube.Ref {
	return kube.Ref{Namespace: p.subscription.Namespace, Name: p.name + "-operator"}
}

// OLM stands in for OLM and for ACM's operator. A live Subscription brings its CSV back, a CSV without one blocks
// resolution, ACM's operator makes MCE's Subscription, and phases stay healthy while no operator runs.
type OLM struct {
	Hub *kube.Client
	// Indexes maps each index image to the HyperShift image that its MCE carries.
	Indexes map[string]string
	// Standalone leaves ACM out.
	Standalone bool
	// Approval is Automatic or Manual.
	Approval string
}

// Install makes the catalog and the first Subscription, which is approved whatever Approval says.
func (o OLM) Install(index string) {
	hub, first := api{o.Hub}, mce
	hub.put("CatalogSource", Catalog, "", fmt.Sprintf("spec: {image: %q}", index))
	hub.put("MultiClusterEngine", kube.Ref{Name: "engine"}, "", "spec: {}")
	hub.setStatus("MultiClusterEngine", kube.Ref{Name: "engine"}, "{phase: Available}")
	if !o.Standalone {
		first = acm
		hub.put("MultiClusterHub", acm.deployment(), "", "spec: {}")
		hub.setStatus("MultiClusterHub", acm.deployment(), "{phase: Running}")
	}
	o.subscribe(first, ", startingCSV: "+first.csv().Name)
	for o.Approval = "Automatic"; hub.get("Subscription", mce.subscription).Get("status.state").Str != "AtLatestKnown"; time.Sleep(10 * time.Millisecond) {
		o.Step()
	}
}

func (o OLM) subscribe(p product, more string) {
	api{o.Hub}.put("Subscription", p.subscription, "", fmt.Sprintf("spec: {name: %s, channel: stable-2.10, source: %s, sourceNamespace: %s, installPlanApproval: %s%s}",
		p.name, Catalog.Name, Catalog.Namespace, cmp.Or(o.Approval, "Automatic"), more))
}

// Step is one pass.
func (o OLM) Step() {
	hub := api{o.Hub}
	index := o.serveCatalog()
	for _, p := range []product{acm, mce} {
		if subscription := hub.get("Subscription", p.subscription); subscription.Exists() && index != "" {
			o.resolve(p, subscription, index)
		} else if p == mce && !subscription.Exists() && hub.get("Deployment", acm.deployment()).Exists() {
			o.subscribe(mce, "")
		}
		if !hub.get("ClusterServiceVersion", p.csv()).Exists() {
			hub.remove("Deployment", hub.get("Deployment", p.deployment()))
		}
	}
}

// serveCatalog returns the index that is being served. The old pod serves, as READY, until the new one is ready.
func (o OLM) serveCatalog() (serving string) {
	hub := api{o.Hub}
	index := hub.get("CatalogSource", Catalog).Get("spec.image").Str
	pod := kube.Ref{Namespace: Catalog.Namespace, Name: fmt.Sprintf("catalog-%.4x", sha256.Sum256([]byte(index)))}
	current := hub.get("Pod", pod)
	if !current.Exists() {
		hub.put("Pod", pod, "labels: {olm.catalogSource: "+Catalog.Name+"}", fmt.Sprintf("spec: {terminationGracePeriodSeconds: 0, containers: [{name: c, image: %q}]}", index))
	}
	ready := current.Get(`status.conditions.#(type=="Ready").status`).Str == "True"
	for _, other := range hub.list("Pod", Catalog.Namespace) {
		if refOf(other) != pod && ready {
			hub.remove("Pod", other)
		} else if refOf(other) != pod {
			serving = other.Get("spec.containers.0.image").Str
		}
	}
	if !ready {
		return serving
	}
	hub.setStatus("CatalogSource", Catalog, "{connectionState: {lastObservedState: READY, lastConnect: %q}}", current.Get("metadata.creationTimestamp").Str)
	for _, p := range []product{acm, mce} {
		ref := kube.Ref{Namespace: Catalog.Namespace, Name: p.name}
		hub.put("PackageManifest", ref, "labels: {catalog: "+Catalog.Name+"}", "")
		hub.setStatus("PackageManifest", ref, "{catalogSourceNamespace: %s, channels: [{name: stable-2.10, currentCSV: %s, currentCSVDesc: {relatedImages: [%q]}}]}",
			Catalog.Namespace, p.csv().Name, o.Indexes[index])
	}
	return index
}

func (o OLM) resolve(p product, subscription gjson.Result, index string) {
	hub := api{o.Hub}
	plan := kube.Ref{Namespace: p.subscription.Namespace, Name: "install-" + subscription.Get("metadata.uid").Str[:8]}
	switch exists := hub.get("ClusterServiceVersion", p.csv()).Exists(); {
	case exists && !subscription.Get("status.installedCSV").Exists():
		hub.setStatus("Subscription", p.subscription, `{conditions: [{type: ResolutionFailed, status: "True", message: %s exists and is not referenced by a subscription}]}`, p.csv().Name)
	case exists:
	case !hub.get("InstallPlan", plan).Exists():
		hub.put("InstallPlan", plan, "", fmt.Sprintf("spec: {approved: %t, clusterServiceVersionNames: [%s]}", o.Approval != "Manual", p.csv().Name))
		hub.setStatus("Subscription", p.subscription, "{state: UpgradePending, installPlanRef: {name: %s}}", plan.Name)
	case hub.get("InstallPlan", plan).Get("spec.approved").Bool():
		spec := deploymentSpec(p.deployment().Name, index, fmt.Sprintf("env: [{name: OPERAND_IMAGE_HYPERSHIFT_OPERATOR, value: %q}]", o.Indexes[index]))
		hub.put("ClusterServiceVersion", p.csv(), "", fmt.Sprintf("spec: {install: {spec: {deployments: [{name: %s, spec: %s}]}}}", p.deployment().Name, spec))
		hub.put("Deployment", p.deployment(), "", "spec: "+spec)
		hub.setStatus("ClusterServiceVersion", p.csv(), "{phase: Succeeded}")
		hub.setStatus("Subscription", p.subscription, "{state: AtLatestKnown, installedCSV: %s}", p.csv().Name)
	}
}
