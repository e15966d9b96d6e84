package example

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
)

func main() {
	ctx := context.Background()
	plan, err := fleet.ParsePlan([]byte(`
waves:
  - {name: canary, clusters: [mc-1], soak: 1h}
  - {name: rest, selector: env=prod, parallel: 25}`))
	if err != nil {
		log.Fatal(err)
	}
	hub, err := kube.Kubeconfig{}.Connect(network.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	layout, err := plan.Resolve(ctx, hub)
	if err != nil {
		log.Fatal(err)
	}
	override := rollout.Override{Hub: hub, Settle: 30 * time.Second}
	const proxy = "https://cluster-proxy.example.com"
	if _, err := override.Connect(ctx, kube.Kubeconfig{}, network.Policy{}, proxy, layout.Clusters()); err != nil {
		log.Fatal(err)
	}
	image := rollout.Image{Repository: "registry.example.com/team/operator", Digest: os.Getenv("DIGEST")}
	results, err := fleet.Rollout{Override: override, Layout: layout}.Run(ctx, image)
	fmt.Println(len(results), err)
}
