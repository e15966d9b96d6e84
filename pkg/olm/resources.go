package olm

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/operand"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

const (
	olmGroup   = "operators.coreos.com"
	acmPackage = "advanced-cluster-management"
	mcePackage = "multicluster-engine"
)

var (
	// ACM has another kind called Subscription, in a group of its own.
	subscriptions   = olmResource[subscription]("subscriptions")
	serviceVersions = olmResource[serviceVersion]("clusterserviceversions")
	installPlans    = olmResource[installPlan]("installplans")
	catalogSources  = olmResource[catalogSource]("catalogsources")

	packageManifests = kube.Resource[packageManifest]{
		Group: "packages." + olmGroup, Version: "v1", Resource: "packagemanifests",
	}
	extensions = kube.Resource[json.RawMessage]{
		Group: "olm.operatorframework.io", Version: "v1", Resource: "clusterextensions",
	}
	hubs = kube.Resource[installation]{
		Group: "operator.open-cluster-management.io", Version: "v1", Resource: "multiclusterhubs",
	}
	engines = kube.Resource[installation](resources.Engines)
)

// An installation is a MultiClusterEngine or a MultiClusterHub.
type installation struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Phase          string `json:"phase"`
		CurrentVersion string `json:"currentVersion"`
		DesiredVersion string `json:"desiredVersion"`
	} `json:"status"`
}

func olmResource[T any](name string) kube.Resource[T] {
	return kube.Resource[T]{Group: olmGroup, Version: "v1alpha1", Resource: name}
}

type subscription struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	// Spec is kept whole, to be created again.
	Spec   map[string]json.RawMessage `json:"spec"`
	Status struct {
		State        string `json:"state"`
		InstalledCSV string `json:"installedCSV"`
		InstallPlan  struct {
			Name string `json:"name"`
		} `json:"installPlanRef"`
		Conditions []struct {
			Type    string `json:"type"`
			Status  string `json:"status"`
			Message string `json:"message"`
		} `json:"conditions"`
	} `json:"status,omitzero"`
}

func (s *subscription) spec(key string) string { return gjson.ParseBytes(s.Spec[key]).Str }

func (s *subscription) packageName() string { return s.spec("name") }

func (s *subscription) catalog() kube.Ref {
	return kube.Ref{Namespace: s.spec("sourceNamespace"), Name: s.spec("source")}
}

// fresh returns the Subscription to create in place of s. It has no startingCSV, which would hold it at an old version.
func (s *subscription) fresh() *subscription {
	spec := maps.Clone(s.Spec)
	delete(spec, "startingCSV")
	return &subscription{
		TypeMeta: metav1.TypeMeta{APIVersion: olmGroup + "/v1alpha1", Kind: "Subscription"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       s.Namespace,
			Name:            s.Name,
			Labels:          s.Labels,
			Annotations:     s.Annotations,
			OwnerReferences: s.OwnerReferences,
		},
		Spec: spec,
	}
}

// A serviceVersion is a ClusterServiceVersion, or CSV, on the hub.
type serviceVersion struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Install struct {
			Spec struct {
				Deployments []struct {
					Name string                `json:"name"`
					Spec appsv1.DeploymentSpec `json:"spec"`
				} `json:"deployments"`
			} `json:"spec"`
		} `json:"install"`
	} `json:"spec"`
	Status struct {
		Phase   string `json:"phase"`
		Message string `json:"message"`
	} `json:"status"`
}

func (c *serviceVersion) operatorImage() string {
	for _, deployment := range c.Spec.Install.Spec.Deployments {
		for _, container := range deployment.Spec.Template.Spec.Containers {
			for _, variable := range container.Env {
				if variable.Name == operand.Variable(operand.Key) {
					return variable.Value
				}
			}
		}
	}
	return ""
}

type installPlan struct {
	Spec struct {
		Approved bool     `json:"approved"`
		CSVs     []string `json:"clusterServiceVersionNames"`
	} `json:"spec"`
}

type catalogSource struct {
	Spec struct {
		Image    string `json:"image"`
		Priority int    `json:"priority"`
	} `json:"spec"`
	Status struct {
		Connection struct {
			State string      `json:"lastObservedState"`
			Time  metav1.Time `json:"lastConnect"`
		} `json:"connectionState"`
	} `json:"status"`
}

type packageManifest struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Catalog          string           `json:"catalogSource"`
		CatalogNamespace string           `json:"catalogSourceNamespace"`
		DefaultChannel   string           `json:"defaultChannel"`
		Channels         []packageChannel `json:"channels"`
	} `json:"status"`
}

type packageChannel struct {
	Name        string `json:"name"`
	Head        string `json:"currentCSV"`
	Description struct {
		Version       string   `json:"version"`
		RelatedImages []string `json:"relatedImages"`
	} `json:"currentCSVDesc"`
}

// subscriptionsTo returns the Subscriptions to a package, whatever their names. An empty namespace means all.
func subscriptionsTo(ctx context.Context, hub *kube.Client, namespace, packageName string) ([]subscription, error) {
	all, err := subscriptions.List(ctx, hub, namespace, "")
	if err != nil {
		return nil, fmt.Errorf("listing subscriptions.%s: %w", olmGroup, err)
	}
	return slices.DeleteFunc(all, func(s subscription) bool { return s.packageName() != packageName }), nil
}

// serviceVersionsOf returns a Subscription's CSVs. It leaves out the copies that OLM makes from other namespaces.
func serviceVersionsOf(ctx context.Context, hub *kube.Client, s *subscription) ([]serviceVersion, error) {
	all, err := serviceVersions.List(ctx, hub, s.Namespace, "!olm.copiedFrom")
	if err != nil {
		return nil, fmt.Errorf("listing the ClusterServiceVersions in %s: %w", s.Namespace, err)
	}
	return slices.DeleteFunc(all, func(c serviceVersion) bool { return !s.installs(c.Name) }), nil
}

// installs reports whether a CSV is a version of the Subscription's package.
func (s *subscription) installs(csvName string) bool {
	return csvName == s.Status.InstalledCSV || strings.HasPrefix(csvName, s.packageName()+".v")
}
