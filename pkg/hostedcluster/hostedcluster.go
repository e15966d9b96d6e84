// Package hostedcluster tells whether a HostedCluster runs the control plane operator that an overrides file
// selects, and if not, why.
package hostedcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

const (
	imageAnnotation = "hypershift.openshift.io/control-plane-operator-image"
	// cpoName is the name of the control plane operator's Deployment and container, and its label app.
	cpoName = "control-plane-operator"
)

var (
	hostedClusters = kube.Resource[hostedCluster](resources.HostedClusters)

	hypershiftOperator = kube.Ref{Namespace: "hypershift", Name: "operator"}
)

// hostedCluster is the part of a HostedCluster that decides its control plane operator.
type hostedCluster struct {
	Metadata struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Platform struct {
			Type string `json:"type"`
		} `json:"platform"`
		Release             release `json:"release"`
		ControlPlaneRelease release `json:"controlPlaneRelease"`
	} `json:"spec"`
	Status struct {
		Version             versionStatus `json:"version"`
		ControlPlaneVersion versionStatus `json:"controlPlaneVersion"`
	} `json:"status"`
}

type versionStatus struct {
	Desired release   `json:"desired"`
	History []release `json:"history"`
}

type release struct {
	Image   string `json:"image"`
	Version string `json:"version"`
}

// Verification compares what a cluster runs with what the file selects.
type Verification struct {
	Platform string `json:"platform"`
	Version  string `json:"version"`
	// Selected is the file's image, or empty. Running are the images of the running pods.
	Selected string   `json:"selected"`
	Running  []string `json:"running"`
	// Cause says why the two differ. It is empty only if every running pod has the file's image.
	Cause string `json:"cause,omitempty"`
	// Notes say what was assumed or could not be seen.
	Notes []string `json:"notes,omitempty"`
}

// Verify reads the HostedCluster, its control plane operator and the HyperShift operator on their management cluster.
func Verify(ctx context.Context, cluster *kube.Client, overrides *cpo.Overrides, ref kube.Ref) (*Verification, error) {
	if cluster == nil || overrides == nil {
		return nil, errors.New("verifying a HostedCluster needs both a cluster and overrides")
	}
	hosted, err := hostedClusters.Get(ctx, cluster, ref)
	if err != nil {
		return nil, fmt.Errorf("reading HostedCluster %s: %w", ref, err)
	}
	v := &Verification{Platform: strings.ToLower(hosted.Spec.Platform.Type)}
	if err := v.findVersion(hosted); err != nil {
		return nil, fmt.Errorf("HostedCluster %s: %w", ref, err)
	}
	v.Selected = overrides.Resolve("1", v.Platform, v.Version)

	namespace := ref.Namespace + "-" + strings.ReplaceAll(ref.Name, ".", "-")
	v.Running, err = runningImages(ctx, cluster, namespace)
	if err != nil {
		return nil, err
	}
	annotation, annotated := hosted.Metadata.Annotations[imageAnnotation]
	switch {
	case v.Selected != "" && slices.Equal(v.Running, []string{v.Selected}):
		// All is well.
	case annotated:
		v.Cause = fmt.Sprintf("the HostedCluster's annotation %s (%q) wins over any override: remove it",
			imageAnnotation, annotation)
	case v.Selected == "":
		v.Cause = "no override applies: " + overrides.WhyNone(v.Platform, v.Version)
	default:
		v.Cause = v.explain(ctx, cluster, namespace)
	}
	return v, nil
}

// versionInTag matches the end of a release's image, such as ":4.20.1-x86_64".
var versionInTag = regexp.MustCompile(`:(\d+\.\d+\.\d+[^@/]*?)(-(x86_64|amd64|arm64|aarch64|ppc64le|s390x|multi))?$`)

// findVersion prefers the status, since the operator goes by the name inside the release and not by its tag.
func (v *Verification) findVersion(hosted *hostedCluster) error {
	image := cmp.Or(hosted.Spec.ControlPlaneRelease.Image, hosted.Spec.Release.Image)
	desired := []release{hosted.Status.ControlPlaneVersion.Desired, hosted.Status.Version.Desired}
	for _, known := range slices.Concat(desired, hosted.Status.Version.History) {
		if known.Image == image && known.Version != "" {
			v.Version = known.Version
			return nil
		}
	}
	match := versionInTag.FindStringSubmatch(image)
	if match == nil {
		return fmt.Errorf("the version of its release %q is unknown: its status does not name it yet", image)
	}
	v.Version = match[1]
	v.Notes = append(v.Notes, "the version is taken from the release's tag, as the status does not name it yet")
	return nil
}

// runningImages returns the distinct images of the control plane operator's running pods.
func runningImages(ctx context.Context, cluster *kube.Client, namespace string) ([]string, error) {
	found, err := resources.Pods.List(ctx, cluster, namespace, "app="+cpoName)
	if err != nil {
		return nil, fmt.Errorf("listing the pods in %s: %w", namespace, err)
	}
	images := []string{} // [] in JSON, not null
	for _, pod := range found {
		image := container(pod.Spec, cpoName).Image
		running := pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
		if running && !slices.Contains(images, image) {
			images = append(images, image)
		}
	}
	return images, nil
}

// explain returns why the pods in namespace do not run the image that the file selects.
func (v *Verification) explain(ctx context.Context, cluster *kube.Client, namespace string) string {
	var operator *corev1.Container // nil if it could not be read
	if deployment, err := resources.Deployments.Get(ctx, cluster, hypershiftOperator); err != nil {
		v.Notes = append(v.Notes, fmt.Sprintf("whether overrides are on is unknown: %v", err))
	} else {
		operator = container(deployment.Spec.Template.Spec, hypershiftOperator.Name)
		if value := variable(operator, cpo.EnableVariable); value != "1" {
			return fmt.Sprintf(`overrides are off on the HyperShift operator, whose %s is %q and not "1": `+
				"install it with --enable-cpo-overrides", cpo.EnableVariable, value)
		}
	}
	ref := kube.Ref{Namespace: namespace, Name: cpoName}
	deployment, err := resources.Deployments.Get(ctx, cluster, ref)
	switch {
	case err != nil:
		return fmt.Sprintf("unknown, since Deployment %s could not be read: %v", ref, err)
	case container(deployment.Spec.Template.Spec, cpoName).Image == v.Selected:
		return fmt.Sprintf("a rollout is under way: Deployment %s has the image, and its pods do not all run it yet; "+
			"if that lasts, check that the cluster's pull secret can pull it", ref)
	case operator == nil:
		return "unknown: overrides may be off, or the HyperShift operator was built with another file"
	}
	return fmt.Sprintf("the HyperShift operator (%s) has not chosen this image: the file is compiled in, "+
		"so it was probably built with another", operator.Image)
}

// container returns the pod's container of that name, or an empty one.
func container(pod corev1.PodSpec, name string) *corev1.Container {
	for _, c := range pod.Containers {
		if c.Name == name {
			return &c
		}
	}
	return &corev1.Container{}
}

// variable returns the value of one of a container's variables. The last of that name wins.
func variable(c *corev1.Container, name string) (value string) {
	for _, env := range c.Env {
		if env.Name == name {
			value = env.Value
		}
	}
	return value
}
