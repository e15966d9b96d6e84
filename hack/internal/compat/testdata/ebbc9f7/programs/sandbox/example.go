package example

import (
	"context"
	"fmt"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

func main() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()
	sample, _ := s.AddSample()

	s.Konflux.Grant("reader", sandbox.Rule("get", "appstudio.redhat.com", "releases"))
	cluster := s.Konflux.Client("reader", network.Policy{})
	ref, _ := kube.ParseRef(sample.References.Release)
	release, _ := konflux.Releases.Get(context.Background(), cluster, ref)
	_, err := konflux.Snapshots.List(context.Background(), cluster, ref.Namespace, "")
	fmt.Println(release.Spec.ReleasePlan, apierrors.IsForbidden(err))
}
