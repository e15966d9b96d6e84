package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

const (
	defaultAgentNamespace = "open-cluster-management-agent-addon"
	agentName             = "hypershift-addon-agent"
	// imageListName is the ConfigMap with the images that the agent installs unless they are overridden.
	imageListName = "hypershift-operator-imagestream"
)

var (
	addons       = kube.Resource[managedAddon](resources.Addons)
	addonConfigs = kube.Resource[addonConfig](resources.AddonConfigs)

	operatorRef = kube.Ref{Namespace: "hypershift", Name: "operator"}
)

type managedAddon struct {
	Spec struct {
		InstallNamespace string            `json:"installNamespace"`
		Configs          []configReference `json:"configs"`
	} `json:"spec"`
	Status struct {
		Namespace  string             `json:"namespace"`
		Conditions []metav1.Condition `json:"conditions"`
		Configs    []configReference  `json:"configReferences"`
	} `json:"status"`
}

type configReference struct {
	Resource  string `json:"resource"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Desired, in a status, has taken the place of the two above.
	Desired struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"desiredConfig"`
}

func (a *managedAddon) agentNamespace() string {
	return cmp.Or(a.Status.Namespace, a.Spec.InstallNamespace, defaultAgentNamespace)
}

// config returns the AddOnDeploymentConfig that applies to the cluster. Of several, the last one does.
func (a *managedAddon) config() kube.Ref {
	ref := kube.Ref{Namespace: mcePackage, Name: "hypershift-addon-deploy-config"}
	for _, config := range slices.Concat(a.Status.Configs, a.Spec.Configs) {
		if config.Resource == addonConfigs.Resource {
			ref.Namespace = cmp.Or(config.Desired.Namespace, config.Namespace)
			ref.Name = cmp.Or(config.Desired.Name, config.Name)
		}
	}
	return ref
}

type addonConfig struct {
	Spec struct {
		Variables []corev1.EnvVar `json:"customizedVariables"`
	} `json:"spec"`
}

func (c *Cluster) readAddon(ctx context.Context) (*managedAddon, error) {
	return addons.Get(ctx, c.config.Hub, kube.Ref{Namespace: c.name, Name: "hypershift-addon"})
}

func isTrue(variables []corev1.EnvVar, name string) bool {
	return slices.ContainsFunc(variables, func(variable corev1.EnvVar) bool {
		return variable.Name == name && strings.EqualFold(variable.Value, "true")
	})
}

// checkAgent returns an error if the addon's agent would ignore a change. The agent itself never reports that. The
// operator is nil if there is none, or the cluster cannot be reached.
func (c *Cluster) checkAgent(ctx context.Context) (operator *appsv1.Deployment, _ error) {
	if err := c.findHosting(ctx); err != nil {
		return nil, err
	}
	addon, err := c.checkAddon(ctx)
	if err != nil {
		return nil, err
	}
	c.agentNamespace = addon.agentNamespace()
	if err := c.checkAddonConfig(ctx, addon.config()); err != nil {
		return nil, err
	}
	if image, known := c.defaultImage(ctx); known && image == "" {
		return nil, c.ignored("the agent would ignore the key: its list of images, %s, has no tag %s",
			imageListName, overrideKey)
	}
	if c.hosting == nil {
		return nil, nil
	}
	if operator, err = c.managedOperator(ctx); err != nil {
		return nil, err
	}
	return operator, c.checkAgentDeployment(ctx)
}

// ignored returns the refusal of a change that the cluster's agent would ignore.
func (c *Cluster) ignored(format string, args ...any) error {
	return reason.AgentIgnores.Errorf(c.name, format, args...)
}

// checkAddon returns the addon, which is empty if it may not be read.
func (c *Cluster) checkAddon(ctx context.Context) (*managedAddon, error) {
	addon, err := c.readAddon(ctx)
	switch {
	case apierrors.IsNotFound(err):
		return nil, c.noAddon()
	case apierrors.IsUnauthorized(err) || errors.Is(err, network.ErrUnavailable):
		return nil, fmt.Errorf("the hub could not be asked: %w", err)
	case err != nil:
		c.warn("the addon's health is unknown: %v", err)
		return &managedAddon{}, nil
	case meta.IsStatusConditionFalse(addon.Status.Conditions, "Available"):
		return nil, c.ignored("the agent is not running: its ManagedClusterAddOn is not Available")
	}
	return addon, nil
}

var errNoAddon = errors.New("the hub has no ManagedClusterAddOn")

func (c *Cluster) noAddon() error {
	return reason.WrongCluster.Errorf(c.name,
		"%w %s/hypershift-addon: check the cluster's name, and that this is its hub", errNoAddon, c.name)
}

// checkName tells a misspelt name from that of a cluster which has never had an override.
func (c *Cluster) checkName(ctx context.Context, override hubState) error {
	if override.stored != nil {
		return nil
	}
	if _, err := c.readAddon(ctx); apierrors.IsNotFound(err) {
		return c.noAddon()
	}
	return nil
}

func (c *Cluster) checkAddonConfig(ctx context.Context, ref kube.Ref) error {
	config, err := addonConfigs.Get(ctx, c.config.Hub, ref)
	if err != nil {
		// On the hosting cluster, the agent's Deployment shows the same setting.
		if !apierrors.IsNotFound(err) && c.hosting == nil {
			c.warn("cannot tell whether the agent manages the operator: %v", err)
		}
		return nil
	}
	if isTrue(config.Spec.Variables, "disableHOManagement") {
		return c.ignored("the agent installs nothing: AddOnDeploymentConfig %s has disableHOManagement=true", ref)
	}
	return nil
}

// managedOperator returns the operator's Deployment, or nil if there is none. It refuses one that the agent ignores.
func (c *Cluster) managedOperator(ctx context.Context) (*appsv1.Deployment, error) {
	const notByMCE = "hypershift.open-cluster-management.io/not-by-mce"
	operator, err := resources.Deployments.Get(ctx, c.hosting, operatorRef)
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("the hosting cluster's Deployment %s could not be read: %w", operatorRef, err)
	case strings.EqualFold(operator.Annotations[notByMCE], "true"):
		return nil, c.ignored("the agent leaves the operator alone: Deployment %s has the annotation %s",
			operatorRef, notByMCE)
	}
	return operator, nil
}

func (c *Cluster) checkAgentDeployment(ctx context.Context) error {
	ref := kube.Ref{Namespace: c.agentNamespace, Name: agentName}
	agent, err := resources.Deployments.Get(ctx, c.hosting, ref)
	if apierrors.IsNotFound(err) {
		return reason.WrongCluster.Errorf(c.name,
			"%s has no Deployment %s: check that it is this hosting cluster", c.hosting.Server(), ref)
	}
	if err != nil {
		return c.warnIfForbidden("the agent's settings are unknown", err)
	}
	container := containerOf(agent.Spec.Template.Spec, agentName)
	for _, arg := range container.Args {
		name, found := strings.CutPrefix(arg, "--cluster-name=")
		if found && name != c.name {
			return reason.WrongCluster.Errorf(c.name, "%s is the managed cluster %s: correct the context named %s",
				c.hosting.Server(), name, c.name)
		}
	}
	switch {
	case isTrue(container.Env, "DISABLE_HO_MANAGEMENT"):
		return c.ignored("the agent installs nothing: it has DISABLE_HO_MANAGEMENT=true")
	case !hasFlag(container.Args, "--with-image-override"):
		return c.ignored("the agent ignores overrides: it runs without --with-image-override=true")
	case agent.Status.AvailableReplicas == 0:
		return c.ignored("the agent is not running: Deployment %s has no available replica", ref)
	}
	return nil
}

// containerOf returns an empty container if the pod has none of that name.
func containerOf(pod corev1.PodSpec, name string) corev1.Container {
	for _, container := range pod.Containers {
		if container.Name == name {
			return container
		}
	}
	return corev1.Container{}
}

func operatorContainer(operator *appsv1.Deployment) corev1.Container {
	return containerOf(operator.Spec.Template.Spec, "operator")
}
