package sandbox

import (
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

type objectList struct {
	metav1.TypeMeta
	Metadata metav1.ListMeta              `json:"metadata"`
	Items    []*unstructured.Unstructured `json:"-"`
	// Contents are those of Items. A stored object is replaced and never changed, so they need no copy.
	Contents []map[string]any `json:"items"`
}

func (c *Cluster) serveList(call apiCall) (*objectList, error) {
	selector, err := labels.Parse(call.selector)
	if err != nil {
		return nil, err
	}
	list := &objectList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
	list.Items = c.matching(func(key objectKey, object *unstructured.Unstructured) bool {
		return key.GroupResource == call.GroupResource &&
			(call.namespace == "" || key.namespace == call.namespace) &&
			(call.named == "" || key.name == call.named) &&
			selector.Matches(labels.Set(object.GetLabels()))
	})
	list.cutPage(call)
	list.Contents = make([]map[string]any, len(list.Items))
	for i, item := range list.Items {
		list.Contents[i] = item.Object
	}
	return list, nil
}

// cutPage leaves one page of the list. A server may send fewer items than the limit, and this one ends its first page
// after one item, so that a client which reads no further is found out by the smallest fixture.
func (l *objectList) cutPage(call apiCall) {
	size, err := strconv.Atoi(call.limit)
	if err != nil || size < 1 {
		return
	}
	if call.after == "" {
		size = 1
	}
	l.Items = slices.DeleteFunc(l.Items, func(o *unstructured.Unstructured) bool { return sortKey(o) <= call.after })
	if len(l.Items) > size {
		l.Items = l.Items[:size]
		l.Metadata.Continue = sortKey(l.Items[size-1])
	}
}
