package example

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/provenance"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

func main() {
	images, err := registry.New(network.Policy{}, registry.Options{})
	if err != nil {
		log.Fatal(err)
	}
	key, err := os.ReadFile("cosign.pub")
	if err != nil {
		log.Fatal(err)
	}
	spec, err := os.ReadFile("snapshot_spec.json")
	if err != nil {
		log.Fatal(err)
	}
	components, err := snapshot.Parse(spec)
	if err != nil {
		log.Fatal(err)
	}
	gate := provenance.Gate{Registry: images, Settings: provenance.Settings{
		PublicKeys: []string{string(key)},
		Builds: []provenance.Build{{
			Component: "operator", Image: "registry.example.com/team/operator",
			Repository: "https://example.com/team/operator", Refs: []string{"main"},
		}},
	}}
	report, err := gate.Run(context.Background(), components)
	fmt.Println(report.Passed, err)
}
