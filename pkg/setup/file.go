package setup

import (
	"slices"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/manifest"
)

// A file is the objects of one file.
type file []entry

type entry struct {
	comment string
	object  any
	// patch is applied to the object, if there is one.
	patch Value
}

func (f file) text() ([]byte, error) {
	var documents []*yaml.Node
	for _, entry := range f {
		node, err := manifest.Node(entry.object)
		if err == nil {
			err = manifest.Patch(node, entry.patch)
		}
		if err != nil {
			return nil, err
		}
		manifest.Compact(node)
		node.HeadComment = entry.comment
		documents = append(documents, node)
	}
	return manifest.Encode(documents...)
}

func meta(ref kube.Ref) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}
}

func with[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
