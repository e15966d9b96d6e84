// Package resources declares the kinds of object that several packages read.
package resources

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nightshift/nightshift/pkg/kube"
)

// Those of Kubernetes itself.
var (
	ConfigMaps      = kube.Resource[corev1.ConfigMap]{Version: "v1", Resource: "configmaps"}
	Secrets         = kube.Resource[corev1.Secret]{Version: "v1", Resource: "secrets"}
	Pods            = kube.Resource[corev1.Pod]{Version: "v1", Resource: "pods"}
	ServiceAccounts = kube.Resource[corev1.ServiceAccount]{Version: "v1", Resource: "serviceaccounts"}
	Deployments     = kube.Resource[appsv1.Deployment]{Group: "apps", Version: "v1", Resource: "deployments"}
)

// A package converts one of these to a kube.Resource of the fields that it needs.
var (
	Jobs   = schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}
	Leases = schema.GroupVersionResource{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"}

	HostedClusters = schema.GroupVersionResource{
		Group: "hypershift.openshift.io", Version: "v1beta1", Resource: "hostedclusters",
	}
	NodePools   = HostedClusters.GroupVersion().WithResource("nodepools")
	MachineSets = schema.GroupVersionResource{
		Group: "cluster.x-k8s.io", Version: "v1beta1", Resource: "machinesets",
	}
	MachineDeployments = MachineSets.GroupVersion().WithResource("machinedeployments")
	ManagedClusters    = schema.GroupVersionResource{
		Group: "cluster.open-cluster-management.io", Version: "v1", Resource: "managedclusters",
	}
	Addons = schema.GroupVersionResource{
		Group: "addon.open-cluster-management.io", Version: "v1alpha1", Resource: "managedclusteraddons",
	}
	AddonConfigs = Addons.GroupVersion().WithResource("addondeploymentconfigs")
	Engines      = schema.GroupVersionResource{
		Group: "multicluster.openshift.io", Version: "v1", Resource: "multiclusterengines",
	}
)
