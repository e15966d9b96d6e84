// Package acm has stand-ins for HyperShift's addon agent and for OLM. They act only through an API server, which may
// be the sandbox's or a real one.
package acm

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/kube"
)

// Kinds maps the custom kinds that the stand-ins use to their API versions.
var Kinds = map[string]string{
	"ManagedClusterAddOn":   "addon.open-cluster-management.io/v1alpha1",
	"AddOnDeploymentConfig": "addon.open-cluster-management.io/v1alpha1",
	"Subscription":          olm,
	"ClusterServiceVersion": olm,
	"InstallPlan":           olm,
	"CatalogSource":         olm,
	"PackageManifest":       "packages.operators.coreos.com/v1",
	"MultiClusterEngine":    "multicluster.openshift.io/v1",
	"MultiClusterHub":       "operator.open-cluster-management.io/v1",
}

const olm = "operators.coreos.com/v1alpha1"

// Run repeats the steps until stop is called.
func Run(every time.Duration, steps ...func()) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			for _, step := range steps {
				step()
			}
			select {
			case <-done:
				return
			case <-time.After(every):
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		running.Wait()
	})
}

// An api drops errors, as a controller would: the next step tries again.
type api struct{ *kube.Client }

func versionOf(kind string) string {
	if version, custom := Kinds[kind]; custom {
		return version
	}
	switch kind {
	case "HostedCluster", "NodePool":
		return "hypershift.openshift.io/v1beta1"
	case "MachineDeployment", "MachineSet":
		return "cluster.x-k8s.io/v1beta1"
	case "ManagedCluster":
		return "cluster.open-cluster-management.io/v1"
	case "Deployment":
		return "apps/v1"
	case "Job":
		return "batch/v1"
	}
	return "v1"
}

func resourceOf(kind string) kube.Resource[json.RawMessage] {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(versionOf(kind), kind))
	return kube.Resource[json.RawMessage](resource)
}

func refOf(object gjson.Result) kube.Ref {
	return kube.Ref{Namespace: object.Get("metadata.namespace").Str, Name: object.Get("metadata.name").Str}
}

func (a api) get(kind string, ref kube.Ref) gjson.Result {
	if text, err := resourceOf(kind).Get(context.Background(), a.Client, ref); err == nil {
		return gjson.ParseBytes(*text)
	}
	return gjson.Result{}
}

func (a api) list(kind, namespace string) (objects []gjson.Result) {
	found, _ := resourceOf(kind).List(context.Background(), a.Client, namespace, "")
	for _, text := range found {
		objects = append(objects, gjson.ParseBytes(text))
	}
	return objects
}

func toJSON(format string, args ...any) json.RawMessage {
	text, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	if err != nil {
		panic(err)
	}
	return text
}

// put creates or patches an object. metadata and fields are the insides of YAML maps.
func (a api) put(kind string, ref kube.Ref, metadata, fields string) {
	const format = `{apiVersion: %s, kind: %s, metadata: {name: %s, %s}, %s}`
	object := toJSON(format, versionOf(kind), kind, ref.Name, metadata, fields)
	_, err := resourceOf(kind).Create(context.Background(), a.Client, ref.Namespace, &object)
	if apierrors.IsAlreadyExists(err) {
		_, _ = resourceOf(kind).Patch(context.Background(), a.Client, ref, object)
	}
}

func (a api) setStatus(kind string, ref kube.Ref, format string, args ...any) {
	_, _ = resourceOf(kind).PatchStatus(context.Background(), a.Client, ref, toJSON("status: "+format, args...))
}

func (a api) remove(kind string, object gjson.Result) {
	if !object.Exists() {
		return
	}
	uid := k8stypes.UID(object.Get("metadata.uid").Str)
	_ = resourceOf(kind).Delete(context.Background(), a.Client, refOf(object), uid)
}

// deploymentSpec has one container. rest is more of that container's fields.
func deploymentSpec(name, image, rest string) string {
	return fmt.Sprintf(`{replicas: 1, selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}},
 spec: {terminationGracePeriodSeconds: 0, containers: [{name: %[1]s, image: %[2]q, %[3]s}]}}}`, name, image, rest)
}
