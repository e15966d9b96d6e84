package acm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
)

// Catalog is the CatalogSource of the stand-in for OLM.
var Catalog = kube.Ref{Namespace: "openshift-marketplace", Name: "acm-custom-registry"}

var (
	acm = product{
		name:         "advanced-cluster-management",
		subscription: kube.Ref{Namespace: "open-cluster-management", Name: "acm-operator-subscription"},
	}
	mce = product{
		name:         "multicluster-engine",
		subscription: kube.Ref{Namespace: "multicluster-engine", Name: "multicluster-engine"},
	}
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
// resolution, and phases stay healthy while no operator runs. ACM's operator makes MCE's Subscription, from a catalog
// that it chooses anew. It makes none if two catalogs tie, or without a MultiClusterHub that is not paused.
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
	o.subscribe(first, Catalog, ", startingCSV: "+first.csv().Name)
	o.Approval = "Automatic" // o is a copy, so the caller's later steps keep its own.
	for hub.get("Subscription", mce.subscription).Get("status.state").Str != "AtLatestKnown" {
		o.Step()
		time.Sleep(10 * time.Millisecond)
	}
}

// subscribe makes a product's Subscription. moreSpec is more of its spec's fields, each after a comma.
func (o OLM) subscribe(p product, catalog kube.Ref, moreSpec string) {
	spec := fmt.Sprintf("{name: %s, channel: stable-2.10, source: %s, sourceNamespace: %s, installPlanApproval: %s%s}",
		p.name, catalog.Name, catalog.Namespace, cmp.Or(o.Approval, "Automatic"), moreSpec)
	api{o.Hub}.put("Subscription", p.subscription, "", "spec: "+spec)
}

// Step is one pass.
func (o OLM) Step() {
	hub := api{o.Hub}
	index := o.serveCatalog()
	for _, p := range []product{acm, mce} {
		subscription := hub.get("Subscription", p.subscription)
		switch {
		case subscription.Exists() && index != "":
			o.resolve(p, subscription, index)
		case p == mce && !subscription.Exists() && hub.get("Deployment", acm.deployment()).Exists():
			if catalog, chosen := o.catalogForEngine(); chosen {
				o.subscribe(mce, catalog, "")
			}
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
		spec := fmt.Sprintf("spec: {terminationGracePeriodSeconds: 0, containers: [{name: c, image: %q}]}", index)
		hub.put("Pod", pod, "labels: {olm.catalogSource: "+Catalog.Name+"}", spec)
	}
	ready := current.Get(`status.conditions.#(type=="Ready").status`).Str == "True"
	for _, old := range hub.list("Pod", Catalog.Namespace) {
		if refOf(old) == pod {
			continue
		}
		if ready {
			hub.remove("Pod", old)
		} else {
			serving = old.Get("spec.containers.0.image").Str
		}
	}
	if !ready {
		return serving
	}
	started := current.Get("metadata.creationTimestamp").Str
	hub.setStatus("CatalogSource", Catalog, "{connectionState: {lastObservedState: READY, lastConnect: %q}}", started)
	o.offer(acm, index)
	o.offer(mce, index)
	return index
}

// offer publishes what an index has of a product.
func (o OLM) offer(p product, index string) {
	hub := api{o.Hub}
	ref := kube.Ref{Namespace: Catalog.Namespace, Name: p.name}
	channel := fmt.Sprintf("{name: stable-2.10, currentCSV: %s, currentCSVDesc: {version: 2.10.5, relatedImages: [%q]}}",
		p.csv().Name, o.Indexes[index])
	hub.put("PackageManifest", ref, "labels: {catalog: "+Catalog.Name+"}", "")
	hub.setStatus("PackageManifest", ref, "{catalogSource: %s, catalogSourceNamespace: %s, channels: [%s]}",
		Catalog.Name, Catalog.Namespace, channel)
}

// resolve takes a Subscription one step nearer to an installed operator.
func (o OLM) resolve(p product, subscription gjson.Result, index string) {
	hub := api{o.Hub}
	if hub.get("ClusterServiceVersion", p.csv()).Exists() {
		if !subscription.Get("status.installedCSV").Exists() {
			const failed = `{conditions: [{type: ResolutionFailed, status: "True", message: %s}]}`
			hub.setStatus("Subscription", p.subscription, failed, p.csv().Name+" exists and is not referenced by a subscription")
		}
		return
	}
	ref := kube.Ref{Namespace: p.subscription.Namespace, Name: "install-" + subscription.Get("metadata.uid").Str[:8]}
	plan := hub.get("InstallPlan", ref)
	switch {
	case !plan.Exists():
		spec := fmt.Sprintf("spec: {approved: %t, clusterServiceVersionNames: [%s]}", o.Approval != "Manual", p.csv().Name)
		hub.put("InstallPlan", ref, "", spec)
		hub.setStatus("Subscription", p.subscription, "{state: UpgradePending, installPlanRef: {name: %s}}", ref.Name)
	case plan.Get("spec.approved").Bool():
		source := kube.Ref{Namespace: subscription.Get("spec.sourceNamespace").Str, Name: subscription.Get("spec.source").Str}
		if source != Catalog {
			index = hub.get("CatalogSource", source).Get("spec.image").Str
		}
		o.installOperator(p, index)
	}
}

func (o OLM) installOperator(p product, index string) {
	hub := api{o.Hub}
	env := fmt.Sprintf("env: [{name: OPERAND_IMAGE_HYPERSHIFT_OPERATOR, value: %q}]", o.Indexes[index])
	spec := deploymentSpec(p.deployment().Name, index, env)
	install := fmt.Sprintf("spec: {install: {spec: {deployments: [{name: %s, spec: %s}]}}}", p.deployment().Name, spec)
	hub.put("ClusterServiceVersion", p.csv(), "", install)
	hub.put("Deployment", p.deployment(), "", "spec: "+spec)
	hub.setStatus("ClusterServiceVersion", p.csv(), "{phase: Succeeded}")
	hub.setStatus("Subscription", p.subscription, "{state: AtLatestKnown, installedCSV: %s}", p.csv().Name)
}
