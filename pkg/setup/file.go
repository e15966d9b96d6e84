package setup

import (
	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/manifest"
)

// A file is some objects, each under its comment.
type file []struct {
	comment string
	object  any
}

func (f file) text() ([]byte, error) {
	var documents []*yaml.Node
	for _, entry := range f {
		node, err := manifest.Node(entry.object)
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
