package acm

import (
	"cmp"
	"strings"

	olmsemver "github.com/blang/semver/v4"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
)

// catalogForEngine returns the catalog that ACM's operator would subscribe MCE to, if it would do so at all.
func (o OLM) catalogForEngine() (catalog kube.Ref, chosen bool) {
	hubs := api{o.Hub}.list("MultiClusterHub", "")
	if len(hubs) == 0 || hubs[0].Get("metadata.deletionTimestamp").Exists() {
		return catalog, false
	}
	annotations := hubs[0].Get("metadata.annotations").Map()
	for _, pause := range []string{"installer.open-cluster-management.io/pause", "mch-pause"} {
		if strings.EqualFold(annotations[pause].Str, "true") {
			return catalog, false
		}
	}
	spec := cmp.Or(annotations["installer.open-cluster-management.io/mce-subscription-spec"].Str, "{}")
	if !gjson.Valid(spec) {
		return catalog, false
	}
	if name := gjson.Get(spec, "source").Str; name != "" {
		return kube.Ref{Namespace: cmp.Or(gjson.Get(spec, "sourceNamespace").Str, Catalog.Namespace), Name: name}, true
	}
	return o.bestCatalog()
}

// bestCatalog goes by the version at the head of MCE's channel, and then by priority.
func (o OLM) bestCatalog() (best kube.Ref, chosen bool) {
	hub := api{o.Hub}
	var newest olmsemver.Version
	var highest int64
	for _, offer := range hub.list("PackageManifest", "") {
		version, err := olmsemver.Parse(offer.Get(`status.channels.#(name=="stable-2.10").currentCSVDesc.version`).Str)
		if refOf(offer).Name != mce.name || err != nil {
			continue
		}
		status := offer.Get("status")
		catalog := kube.Ref{Namespace: status.Get("catalogSourceNamespace").Str, Name: status.Get("catalogSource").Str}
		priority := hub.get("CatalogSource", catalog).Get("spec.priority").Int()
		switch cmp.Or(version.Compare(newest), cmp.Compare(priority, highest)) {
		case 1:
			best, newest, highest, chosen = catalog, version, priority, true
		case 0:
			chosen = false
		}
	}
	return best, chosen
}
