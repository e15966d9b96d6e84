package example

import (
	"context"
	"fmt"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

func main() {
	s := sandbox.Start(os.TempDir())
	defer s.Close()
	images, _ := registry.New(network.Policy{}, registry.Options{})

	job := publish.Job{
		Release: &konflux.Release{ObjectMeta: metav1.ObjectMeta{Namespace: "tenant", Name: "release"}},
		Components: []snapshot.Component{{
			Name:           "operator",
			ContainerImage: s.Registry.Push("operator", sandbox.Image{}),
			Destination:    "team/nightly",
			ReleaseVersion: "0.0.1",
		}},
		CI:       s.CI.Client(sandbox.AdminToken, network.Policy{}),
		Registry: images,
		Now:      func() time.Time { return time.Date(2026, time.October, 2, 17, 45, 0, 0, time.UTC) },
	}
	outcome, err := job.Run(context.Background())
	fmt.Println(outcome.Tags, err)
}
