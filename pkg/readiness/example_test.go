package readiness_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/readiness"
	"github.com/nightshift/nightshift/pkg/setup"
	"github.com/nightshift/nightshift/tasks"
)

// This proves a set-up whose Pipeline comes from a fork, and so needs no catalog.
func Example() {
	config, err := setup.Read(setup.FileName)
	if err != nil {
		log.Fatal(err)
	}
	konflux, err := kube.Kubeconfig{Context: config.Contexts.Konflux}.Connect(network.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	parts, err := readiness.Check{
		Renderer: setup.Renderer{Config: config, Task: tasks.Read}, Dir: ".", Konflux: konflux, Timeout: 10 * time.Minute,
	}.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, part := range parts {
		fmt.Println(part.State, part.Name, part.Message, part.Remedy)
	}
}
