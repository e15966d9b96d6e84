package olm_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/olm"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
)

// This moves a hub to the build of MCE that is in a new index.
func Example() {
	// For a real image, use rollout.Pinner.
	image := olm.Image{Repository: "example.com/team/operator", Digest: "sha256:" + strings.Repeat("a", 64)}

	// A sandbox stands in for the hub. For a real one, use kube.Kubeconfig.
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()
	hub := s.Konflux.Client(sandbox.AdminToken, network.Policy{})
	standIn := acm.OLM{Hub: hub, Standalone: true, Indexes: map[string]string{
		"example.com/index:old": "example.com/mce/operator:default",
		"example.com/index:new": image.String(),
	}}
	defer acm.Run(10*time.Millisecond, acm.Node{Cluster: hub}.Step)()
	standIn.Install("example.com/index:old")
	defer acm.Run(10*time.Millisecond, standIn.Step)()

	ctx := context.Background()
	plan, err := olm.Resubscription{
		Hub:       hub,
		Image:     image,
		Indexes:   map[string]string{"acm-custom-registry": "example.com/index:new"},
		StateFile: filepath.Join(dir, "state.json"),
	}.Plan(ctx)
	if err != nil {
		fmt.Println(err)
		return
	}
	if err := plan.Run(ctx); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println("done in", len(plan.Steps), "steps")
	// Output: done in 5 steps
}
