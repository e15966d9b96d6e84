package example

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/stream"
)

func main() {
	// The sandbox stands in for a release controller.
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	servers := sandbox.Start(dir)
	defer servers.Close()
	if _, err := servers.AddHistory(); err != nil {
		log.Panic(err)
	}

	source := stream.Source{Controller: servers.Controller.URL, Name: "hypershift"}
	found, err := source.Read(context.Background())
	if err != nil {
		log.Panic(err)
	}
	for _, n := range found.Nightlies {
		fmt.Println(n.Commit, n.State)
	}
	latest, err := found.Accepted(stream.Latest)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("latest:", latest.Tag)
}
