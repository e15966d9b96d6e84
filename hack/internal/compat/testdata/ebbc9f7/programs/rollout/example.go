package example

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
)

func main() {
	// A sandbox stands in for the hub. For a real one, use kube.Kubeconfig.
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()
	hub := s.Konflux.Client(sandbox.AdminToken, network.Policy{})
	agent := acm.Agent{Hub: hub, Hosting: hub, Cluster: "mc-1", Default: "example.com/mce/operator:default"}
	agent.Install()

	ctx := context.Background()
	override := rollout.Override{Hub: hub}
	image := rollout.Image{Repository: "example.com/team/operator", Digest: "sha256:" + strings.Repeat("a", 64)}
	results, err := override.Apply(ctx, image, "mc-1")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(results[0].Cluster, "is", results[0].State)

	if _, err := override.Undo(ctx, "mc-1"); err != nil {
		fmt.Println(err)
		return
	}
	_, err = override.Apply(ctx, image, "mc-1")
	fmt.Println("backed out:", errors.Is(err, rollout.ErrBackedOut))
}
