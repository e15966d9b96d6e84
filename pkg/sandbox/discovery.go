package sandbox

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// discovery answers as much as `oc tag` asks before it writes. It returns nil for any other path.
func discovery(path string, withImages bool) any {
	version := metav1.GroupVersionForDiscovery{GroupVersion: imageGroup + "/v1", Version: "v1"}
	kind := func(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }
	resourceList := func(groupVersion string, resources ...metav1.APIResource) metav1.APIResourceList {
		return metav1.APIResourceList{TypeMeta: kind("APIResourceList"), GroupVersion: groupVersion, APIResources: resources}
	}
	switch strings.TrimSuffix(path, "/") {
	case "/api":
		return metav1.APIVersions{TypeMeta: kind("APIVersions"), Versions: []string{"v1"}}
	case "/api/v1":
		return resourceList("v1",
			metav1.APIResource{Name: "configmaps", Kind: "ConfigMap", Namespaced: true, Verbs: []string{"get", "list"}})
	case "/apis":
		groups := metav1.APIGroupList{TypeMeta: kind("APIGroupList")}
		if withImages {
			groups.Groups = []metav1.APIGroup{
				{Name: imageGroup, Versions: []metav1.GroupVersionForDiscovery{version}, PreferredVersion: version},
			}
		}
		return groups
	case "/apis/" + version.GroupVersion:
		return resourceList(version.GroupVersion,
			imageResource("ImageStream", "get"), imageResource("ImageTag", "get"),
			imageResource("ImageStreamTag", "create", "update", "patch", "delete"))
	}
	return nil
}

func imageResource(kind string, verbs ...string) metav1.APIResource {
	singular := strings.ToLower(kind)
	return metav1.APIResource{Name: singular + "s", SingularName: singular, Kind: kind, Namespaced: true, Verbs: verbs}
}
