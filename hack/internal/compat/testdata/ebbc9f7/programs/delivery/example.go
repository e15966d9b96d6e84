package example

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nightshift/nightshift/pkg/delivery"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/stream"
)

func main() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()
	sample, err := s.AddHistory()
	if err != nil {
		log.Panic(err)
	}

	ctx := context.Background()
	source := stream.Source{CI: s.CI.Client(sandbox.AdminToken, network.Policy{}), Imagestream: sandbox.SampleStream}
	nightlies, err := source.Read(ctx)
	if err != nil {
		log.Panic(err)
	}
	report, err := delivery.Tracker{Repository: sample.GitURL}.Track(ctx, nightlies, lineage.Name{PullRequest: 9360})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(report.Stage)
	fmt.Println(report.Changes[0].FirstNightly.Tag)
	fmt.Println(report.In("v0.1.86"), report.In(sample.Repository.Tip()))
}
