package example

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/prune"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/stream"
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

	job := prune.Job{
		Source: stream.Source{
			CI:          servers.CI.Client(sandbox.AdminToken, network.Policy{}),
			Imagestream: sandbox.SampleStream,
		},
		OlderThan: prune.DefaultAge,
		Now:       func() time.Time { return sandbox.SampleNow.AddDate(0, 2, 0) },
	}
	outcome, err := job.Run(context.Background())
	if err != nil {
		log.Panic(err)
	}
	for _, tag := range outcome.Deleted {
		fmt.Println(tag)
	}
}
