package saved

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

type objectSet []*unstructured.Unstructured

// FillNamespaces gives a namespace to each object that has none, as in the files that kustomize reads. The objects
// name each other's namespaces, and that is believed, so that they match as they would on their clusters. The user may
// have given the tenant's namespace, and an imagestream as NAMESPACE/NAME. It returns the tenant's namespace, and a
// sentence for each assumption.
func FillNamespaces(
	objects []*unstructured.Unstructured, givenTenant, givenStream string,
) (tenant string, assumptions []string) {
	set := objectSet(objects)
	tenant = cmp.Or(givenTenant, set.namespaceOf("Release", "ReleasePlan", "Snapshot"),
		set.first("ReleasePlanAdmission", "spec.origin"), "default")
	managed := cmp.Or(set.first("ReleasePlan", "spec.target"), set.namespaceOf("ReleasePlanAdmission"), tenant)
	streams := set.streamNamespaces(givenStream)
	ci := cmp.Or(set.namespaceOf("ImageStream"), streams[set.first("ImageStream", "metadata.name")], tenant)

	for _, object := range objects {
		if object.GetNamespace() != "" {
			continue
		}
		switch object.GetKind() {
		case "MultiClusterEngine", "ClusterExtension", "Namespace", "ClusterRole", "ClusterRoleBinding":
			continue
		case "ReleasePlanAdmission", "EnterpriseContractPolicy", "Secret":
			object.SetNamespace(managed)
		case "ImageStream":
			object.SetNamespace(cmp.Or(streams[object.GetName()], ci))
		case "ReleasePayload":
			object.SetNamespace(ci)
		default:
			object.SetNamespace(tenant)
		}
		assumption := fmt.Sprintf("a saved %s has no namespace, so %s is assumed", object.GetKind(), object.GetNamespace())
		if !slices.Contains(assumptions, assumption) {
			assumptions = append(assumptions, assumption)
		}
	}
	return tenant, assumptions
}

// namespaceOf returns the first namespace that an object of these kinds has, or "".
func (s objectSet) namespaceOf(kinds ...string) string {
	for _, object := range s {
		if slices.Contains(kinds, object.GetKind()) && object.GetNamespace() != "" {
			return object.GetNamespace()
		}
	}
	return ""
}

// all returns the texts that the objects of a kind have at a path of gjson's.
func (s objectSet) all(kind, path string) (found []string) {
	for _, object := range s {
		if object.GetKind() != kind {
			continue
		}
		text, _ := object.MarshalJSON() // It was read from JSON.
		for _, value := range gjson.GetBytes(text, path).Array() {
			found = append(found, value.Str)
		}
	}
	return found
}

func (s objectSet) first(kind, path string) string { return cmp.Or(s.all(kind, path)...) }

// streamNamespaces maps the name of each imagestream to its namespace, by the user, an admission or an adopted tag.
func (s objectSet) streamNamespaces(given string) map[string]string {
	namespaces := map[string]string{}
	destinations := s.all("ReleasePlanAdmission", "spec.data.mapping.components.#.destination-imagestream")
	sources := s.all("ImageStream", `spec.tags.#.annotations.release\.openshift\.io/source`)
	for _, ref := range slices.Concat(sources, destinations, []string{given}) {
		if namespace, name, ok := strings.Cut(ref, "/"); ok {
			namespaces[name] = namespace
		}
	}
	return namespaces
}
