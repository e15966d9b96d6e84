package rollout

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

const (
	defaultAgentNamespace = "open-cluster-management-agent-addon"
	agentName             = "hypershift-addon-agent"
	addonGroup            = "addon.open-cluster-management.io"
)

var (
	deployments  = kube.Resource[appsv1.Deployment]{Group: "apps", Version: "v1", Resource: "deployments"}
	addons       = kube.Resource[managedAddon]{Group: addonGroup, Version: "v1alpha1", Resource: "managedclusteraddons"}
	addonConfigs = kube.Resource[addonConfig]{Group: addonGroup, Version: "v1alpha1", Resource: "addondeploymentconfigs"}

	operatorRef = kube.Ref{Namespace: "hypershift", Name: "operator"}
)

type managedAddon struct {
	Spec struct {
		InstallNamespace string `json:"installNamespace"`
	} `json:"spec"`
	Status struct {
		Namespace  string             `json:"namespace"`
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type addonConfig struct {
	Spec struct {
		Variables []corev1.EnvVar `json:"customizedVariables"`
	} `json:"spec"`
}

func (v *visit) readAddon(ctx context.Context) (*managedAddon, error) {
	return addons.Get(ctx, v.Hub, kube.Ref{Namespace: v.cluster, Name: "hypershift-addon"})
}

func isTrue(variables []corev1.EnvVar, name string) bool {
	return slices.ContainsFunc(variables, func(e corev1.EnvVar) bool { return e.Name == name && strings.EqualFold(e.Value, "true") })
}

// checkAgent names why the addon's agent would ignore a change, which it does without a word.
func (v *visit) checkAgent(ctx context.Context) error {
	switch addon, err := v.readAddon(ctx); {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the hub has no ManagedClusterAddOn %s/hypershift-addon: check the cluster's name, and that this is its hub", v.cluster)
	case apierrors.IsUnauthorized(err) || errors.Is(err, network.ErrUnavailable):
		return fmt.Errorf("the hub could not be asked: %w", err)
	case err != nil:
		v.warn("the addon's health is unknown: %v", err)
	case meta.IsStatusConditionFalse(addon.Status.Conditions, "Available"):
		return errors.New("the agent is not running: its ManagedClusterAddOn is not Available")
	default:
		v.agentNamespace = cmp.Or(addon.Status.Namespace, addon.Spec.InstallNamespace, defaultAgentNamespace)
	}
	config := kube.Ref{Namespace: mcePackage, Name: "hypershift-addon-deploy-config"}
	if found, err := addonConfigs.Get(ctx, v.Hub, config); err == nil && isTrue(found.Spec.Variables, "disableHOManagement") {
		return fmt.Errorf("the agent installs nothing: AddOnDeploymentConfig %s has disableHOManagement=true", config)
	} else if err != nil && !apierrors.IsNotFound(err) && v.hosting == nil {
		v.warn("cannot tell whether the agent manages the operator: %v", err)
	}
	if image, known := v.defaultImage(ctx); known && image == "" {
		return fmt.Errorf("the agent would ignore the key: its list of images, hypershift-operator-imagestream, has no tag %s", overrideKey)
	}
	if v.hosting == nil {
		return nil
	}
	return v.checkHosting(ctx)
}

func (v *visit) checkHosting(ctx context.Context) (err error) {
	const notByMCE = "hypershift.open-cluster-management.io/not-by-mce"
	if v.operator, err = deployments.Get(ctx, v.hosting, operatorRef); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("the hosting cluster's Deployment %s could not be read: %w", operatorRef, err)
	} else if err == nil && strings.EqualFold(v.operator.Annotations[notByMCE], "true") {
		return fmt.Errorf("the agent leaves the operator alone: Deployment %s has the annotation %s", operatorRef, notByMCE)
	}
	ref := kube.Ref{Namespace: v.agentNamespace, Name: agentName}
	agent, err := deployments.Get(ctx, v.hosting, ref)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%s has no Deployment %s: check that it is this hosting cluster", v.hosting.Server(), ref)
	} else if err != nil {
		v.warn("the agent's settings are unknown: %v", err)
		return nil
	}
	container := containerOf(agent.Spec.Template.Spec, agentName)
	for _, arg := range container.Args {
		if name, found := strings.CutPrefix(arg, "--cluster-name="); found && name != v.cluster {
			return fmt.Errorf("%s is the managed cluster %s: correct the context named %s", v.hosting.Server(), name, v.cluster)
		}
	}
	switch {
	case isTrue(container.Env, "DISABLE_HO_MANAGEMENT"):
		return errors.New("the agent installs nothing: it has DISABLE_HO_MANAGEMENT=true")
	case !slices.Contains(container.Args, "--with-image-override=true") && !slices.Contains(container.Args, "--with-image-override"):
		return errors.New("the agent ignores overrides: it runs without --with-image-override=true")
	case agent.Status.AvailableReplicas == 0:
		return fmt.Errorf("the agent is not running: Deployment %s has no available replica", ref)
	}
	return nil
}

// defaultImage is what the agent installs when there is no override.
func (v *visit) defaultImage(ctx context.Context) (image string, known bool) {
	const name = "hypershift-operator-imagestream"
	var text []byte
	if v.hosting != nil {
		if list, err := configMaps.Get(ctx, v.hosting, kube.Ref{Namespace: v.agentNamespace, Name: name}); err == nil {
			text, _ = base64.StdEncoding.DecodeString(list.Data["imagestream"])
		}
	} else if list, err := configMaps.Get(ctx, v.Hub, kube.Ref{Namespace: mcePackage, Name: name}); err == nil {
		text = []byte(list.Data["imagestream"])
	}
	text, err := yaml.YAMLToJSON(text)
	tags := gjson.GetBytes(text, "spec.tags")
	return tags.Get(`#(name=="` + overrideKey + `").from.name`).Str, err == nil && tags.Exists()
}

func containerOf(pod corev1.PodSpec, name string) corev1.Container {
	if i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return pod.Containers[i]
	}
	return corev1.Container{}
}

func operatorContainer(operator *appsv1.Deployment) corev1.Container {
	return containerOf(operator.Spec.Template.Spec, "operator")
}
