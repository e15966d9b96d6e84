package rollout

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

var engines = kube.Resource[installation](resources.Engines)

// An installation is a MultiClusterEngine or a MultiClusterHub.
type installation struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		TargetNamespace string `json:"targetNamespace"`
	} `json:"spec"`
	Status struct {
		Phase          string `json:"phase"`
		CurrentVersion string `json:"currentVersion"`
		DesiredVersion string `json:"desiredVersion"`
	} `json:"status"`
}

// Leftovers describes each override on a hub that would hide image when it comes with MCE. The error says what could
// not be seen.
func Leftovers(ctx context.Context, hub *kube.Client, image Image) (found []string, err error) {
	overrides, err := listOverrides(ctx, hub)
	if err != nil {
		return nil, fmt.Errorf("listing the ConfigMaps %s: %w", overridesName, err)
	}
	for _, override := range overrides {
		if value, set := override.Data[overrideKey]; set {
			hidden := "this upgrade"
			if sameImage(value, image.String()) {
				hidden = "every later upgrade"
			}
			found = append(found, fmt.Sprintf(
				"cluster %s has the override %s, which hides %s: nightshift rollout clear --cluster %[1]s",
				override.Namespace, value, hidden))
		}
	}
	installed, err := engines.List(ctx, hub, "", "")
	if err != nil && !apierrors.IsNotFound(err) {
		return found, fmt.Errorf("listing the MultiClusterEngines: %w", err)
	}
	if len(installed) == 0 {
		return found, reason.WrongCluster.Errorf("", "%s is not a hub: it has no MultiClusterEngine", hub.Server())
	}
	for _, engine := range installed {
		found = append(found, engineOverrides(ctx, hub, engine)...)
	}
	return found, nil
}

func engineOverrides(ctx context.Context, hub *kube.Client, engine installation) (found []string) {
	// Each annotation also has an older name.
	const prefix = "installer.multicluster.openshift.io/"
	repository := cmp.Or(engine.Annotations[prefix+"image-repository"], engine.Annotations["imageRepository"])
	if repository != "" {
		found = append(found, fmt.Sprintf(
			"MultiClusterEngine %s takes every image from %s, so the digest must be there too", engine.Name, repository))
	}
	ref := kube.Ref{
		Namespace: cmp.Or(engine.Spec.TargetNamespace, mcePackage),
		Name:      cmp.Or(engine.Annotations[prefix+"image-overrides-configmap"], engine.Annotations["imageOverridesCM"]),
	}
	if ref.Name == "" {
		return found
	}
	list, err := resources.ConfigMaps.Get(ctx, hub, ref)
	if err != nil {
		return append(found, fmt.Sprintf(
			"MultiClusterEngine %s takes overrides from ConfigMap %s, which may hide this upgrade: %v", engine.Name, ref, err))
	}
	for _, text := range list.Data {
		if gjson.Get(text, `#(image-key=="`+operatorKey+`")`).Exists() {
			found = append(found, fmt.Sprintf(
				"ConfigMap %s overrides %s on every cluster, which hides this upgrade: remove that entry", ref, operatorKey))
		}
	}
	return found
}
