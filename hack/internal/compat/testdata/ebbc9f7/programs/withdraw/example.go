package example

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/withdraw"
)

func main() {
	// The sandbox stands in for the CI cluster.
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

	job := withdraw.Job{
		Source: stream.Source{
			CI:          servers.CI.Client(sandbox.AdminToken, network.Policy{}),
			Imagestream: sandbox.SampleStream,
		},
		Tag:    "0.1.86-118-g6e3e6e301b.nightly-2026-10-01-202000",
		Reason: "it deletes node pools on upgrade",
	}
	outcome, err := job.Run(context.Background())
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("It was", outcome.Was)
	fmt.Println("The newest Accepted is now", outcome.Latest)
}
