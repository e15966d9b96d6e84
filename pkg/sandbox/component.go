package sandbox

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// AddComponent gives the sample another gated component, built from a commit. It joins the sample's Snapshot and the
// admission's mapping, and gets a watched stream of its own, which the controller knows by the component's name.
func (s *Sandbox) AddComponent(sample *Sample, name string, source snapshot.Git) (stream kube.Ref, image string) {
	stream = kube.Ref{Namespace: SampleStream.Namespace, Name: name + "-nightly"}
	s.Streams.Watch(stream, strings.Replace(SampleConfig, `"`+sampleStreamName+`"`, `"`+name+`"`, 1))
	image = s.Registry.Push("tenant/"+name+":"+source.Revision, Image{
		Platforms: []string{"linux/amd64", "linux/arm64"},
		Labels:    map[string]string{"name": name, "vcs-ref": source.Revision},
	})
	built := snapshot.Component{Name: name, ContainerImage: image, Source: snapshot.Source{Git: source}}
	s.appendTo("snapshots", sample.References.Snapshot, string(value(json.Marshal(built))), "spec", "components")
	mapped := fmt.Sprintf("{name: %s, destination-imagestream: %s}", name, stream)
	s.appendTo("releaseplanadmissions", sample.References.Admission, mapped, "spec", "data", "mapping", "components")
	return stream, image
}

// appendTo adds an item, written in YAML, to a list within one of Konflux's objects.
func (s *Sandbox) appendTo(resource, ref, item string, path ...string) {
	object := s.Konflux.Get("appstudio.redhat.com", resource, value(kube.ParseRef(ref)))
	list, _, err := unstructured.NestedSlice(object.Object, path...)
	must(err)
	must(unstructured.SetNestedSlice(object.Object, append(list, Objects(item)[0].Object), path...))
	s.Konflux.Put(object)
}
