package example

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

func main() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_, err := sandbox.NewRepository(dir,
		sandbox.Commit{Tags: []string{"v1"}},
		sandbox.Commit{Tags: []string{"v2"}, Message: "OCPBUGS-1: keep node labels (#7)"},
		sandbox.Commit{Tags: []string{"v3"}, Message: `Revert "OCPBUGS-1: keep node labels (#7)" (#8)`})
	if err != nil {
		log.Panic(err)
	}

	graph, err := lineage.Fetch(context.Background(), gitsource.Client{AllowLocal: true}, dir)
	if err != nil {
		log.Panic(err)
	}
	name, err := lineage.ParseName("OCPBUGS-1")
	if err != nil {
		log.Panic(err)
	}
	changes, err := graph.Find(name)
	if err != nil {
		log.Panic(err)
	}
	for _, change := range changes {
		fmt.Println(change, change.In("v1"), change.In("v2"), change.In("v3"))
	}
}
