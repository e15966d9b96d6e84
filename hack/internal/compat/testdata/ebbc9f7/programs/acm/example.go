package example

import (
	"fmt"
	"os"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
)

func main() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()
	cluster := s.Konflux.Client(sandbox.AdminToken, network.Policy{})
	agent := &acm.Agent{Hub: cluster, Hosting: cluster, Cluster: "local-cluster", Default: "example.com/operator:old"}
	agent.Install()

	s.Konflux.PutYAML(`
apiVersion: v1
kind: ConfigMap
metadata: {namespace: local-cluster, name: hypershift-override-images}
data: {hypershift-operator: new}`)
	agent.Step()
	fmt.Println(len(s.Konflux.List("Job")))
}
