package example

import (
	"context"
	"fmt"
	"log"
	"os"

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
	if _, err := s.AddSample(); err != nil {
		log.Panic(err)
	}
	ctx := context.Background()
	cluster := s.Konflux.Client(sandbox.AdminToken, network.Policy{})

	release := kube.Ref{Namespace: "crt-redhat-acm-tenant", Name: "nightly-x7k2p"}
	references, err := konflux.FindReferences(ctx, cluster, release)
	if err != nil {
		log.Panic(err)
	}
	found, err := konflux.Collect(ctx, cluster, references)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(found.Admission.Name, found.Snapshot.Spec.Components[0].Name)
}
