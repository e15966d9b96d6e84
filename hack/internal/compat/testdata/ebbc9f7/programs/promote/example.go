package example

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/stream"
)

func main() {
	// The sandbox stands in for the two clusters.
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
	servers.Konflux.PutYAML(`apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlan
metadata:
  namespace: crt-redhat-acm-tenant
  name: hypershift-accepted
  labels: {release.appstudio.openshift.io/auto-release: "false"}
spec: {application: hypershift-operator}`)

	job := promote.Job{
		Konflux: servers.Konflux.Client(sandbox.AdminToken, network.Policy{}),
		Plan:    kube.Ref{Namespace: "crt-redhat-acm-tenant", Name: "hypershift-accepted"},
		Source: stream.Source{
			CI:          servers.CI.Client(sandbox.AdminToken, network.Policy{}),
			Imagestream: sandbox.SampleStream,
		},
	}
	for range 2 {
		outcome, err := job.Run(context.Background())
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(outcome.Tag, "created:", outcome.Created)
	}
}
