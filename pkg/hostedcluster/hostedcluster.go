// Package hostedcluster tells whether a HostedCluster runs the control plane operator that an overrides file
// selects, and if not, why.
package hostedcluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/kube"
)

const imageAnnotation = "hypershift.openshift.io/control-plane-operator-image"

var (
	hostedClusters = kube.Resource[json.RawMessage]{Group: "hypershift.openshift.io", Version: "v1beta1", Resource: "hostedclusters"}
	deployments    = kube.Resource[appsv1.Deployment]{Group: "apps", Version: "v1", Resource: "deployments"}
	pods           = kube.Resource[corev1.Pod]{Version: "v1", Resource: "pods"}
)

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
	raw, err := hostedClusters.Get(ctx, cluster, ref)
	if err != nil {
		return nil, fmt.Errorf("reading HostedCluster %s: %w", ref, err)
	}
	hosted := gjson.ParseBytes(*raw)
	v := &Verification{Platform: strings.ToLower(hosted.Get("spec.platform.type").Str), Running: []string{}}
	if err := v.findVersion(hosted); err != nil {
		return nil, fmt.Errorf("HostedCluster %s: %w", ref, err)
	}
	v.Selected = overrides.Resolve("1", v.Platform, v.Version)

	operator := kube.Ref{Namespace: ref.Namespace + "-" + strings.ReplaceAll(ref.Name, ".", "-"), Name: "control-plane-operator"}
	found, err := pods.List(ctx, cluster, operator.Namespace, "app="+operator.Name)
	if err != nil {
		return nil, fmt.Errorf("listing the pods in %s: %w", operator.Namespace, err)
	}
	for _, pod := range found {
		image := container(pod.Spec, operator.Name).Image
		if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil && !slices.Contains(v.Running, image) {
			v.Running = append(v.Running, image)
		}
	}
	switch annotation, annotated := hosted.Get("metadata.annotations").Map()[imageAnnotation]; {
	case v.Selected != "" && slices.Equal(v.Running, []string{v.Selected}):
	case annotated:
		v.Cause = fmt.Sprintf("the HostedCluster's annotation %s (%q) wins over any override: remove it", imageAnnotation, annotation.Str)
	case v.Selected == "":
		v.Cause = "no override applies: " + overrides.WhyNone(v.Platform, v.Version)
	default:
		v.Cause = v.explain(ctx, cluster, operator)
	}
	return v, nil
}

// findVersion prefers the status, since the operator goes by the name inside the release and not by its tag.
func (v *Verification) findVersion(hosted gjson.Result) error {
	image := cmp.Or(hosted.Get("spec.controlPlaneRelease.image").Str, hosted.Get("spec.release.image").Str)
	for _, known := range hosted.Get("[status.controlPlaneVersion.desired,status.version.desired,status.version.history]|@flatten").Array() {
		if v.Version = known.Get("version").Str; known.Get("image").Str == image && v.Version != "" {
			return nil
		}
	}
	tag := regexp.MustCompile(`:(\d+\.\d+\.\d+[^@/]*?)(-(x86_64|amd64|arm64|aarch64|ppc64le|s390x|multi))?$`).FindStringSubmatch(image)
	if tag == nil {
		return fmt.Errorf("the version of its release %q is unknown: its status does not name it yet", image)
	}
	v.Version, v.Notes = tag[1], append(v.Notes, "the version is taken from the release's tag, as the status does not name it yet")
	return nil
}

func (v *Verification) explain(ctx context.Context, cluster *kube.Client, controlPlane kube.Ref) string {
	hypershift, hypershiftErr := deployments.Get(ctx, cluster, kube.Ref{Namespace: "hypershift", Name: "operator"})
	if hypershiftErr != nil {
		v.Notes = append(v.Notes, fmt.Sprintf("whether overrides are on is unknown: %v", hypershiftErr))
	} else if value := variable(container(hypershift.Spec.Template.Spec, "operator"), cpo.EnableVariable); value != "1" {
		return fmt.Sprintf("overrides are off on the HyperShift operator, whose %s is %q and not \"1\": install it with --enable-cpo-overrides", cpo.EnableVariable, value)
	}
	deployment, err := deployments.Get(ctx, cluster, controlPlane)
	switch {
	case err != nil:
		return fmt.Sprintf("unknown, since Deployment %s could not be read: %v", controlPlane, err)
	case container(deployment.Spec.Template.Spec, controlPlane.Name).Image == v.Selected:
		return fmt.Sprintf("a rollout is under way: Deployment %s has the image, and its pods do not all run it yet; if that lasts, check that the cluster's pull secret can pull it", controlPlane)
	case hypershiftErr != nil:
		return "unknown: overrides may be off, or the HyperShift operator was built with another file"
	}
	return fmt.Sprintf("the HyperShift operator (%s) has not chosen this image: the file is compiled in, so it was probably built with another",
		container(hypershift.Spec.Template.Spec, "operator").Image)
}

func container(pod corev1.PodSpec, name string) corev1.Container {
	if i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return pod.Containers[i]
	}
	return corev1.Container{}
}

func variable(c corev1.Container, name string) (value string) {
	for _, variable := range c.Env {
		if variable.Name == name {
			value = variable.Value
		}
	}
	return value
}
