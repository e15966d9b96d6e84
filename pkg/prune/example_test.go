package prune_test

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

func Example() {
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
	// Output:
	// 0.1.86-104-g87ceecb92b.nightly-2026-10-01-102000
	// 0.1.86-136-ga85c09d2a9.nightly-2026-10-02-144000
}
