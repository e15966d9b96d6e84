package example

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/hostedcluster"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

func main() {
	// The sandbox stands in for a management cluster.
	servers := sandbox.Start(os.TempDir())
	defer servers.Close()
	servers.Konflux.PutYAML(`
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedCluster
metadata: {namespace: clusters, name: demo}
spec: {platform: {type: AWS}, release: {image: "example.com/release:4.20.2-multi"}}`)
	cluster := servers.Konflux.Client(sandbox.AdminToken, network.Policy{})

	overrides, err := cpo.Load([]byte(`platforms: {aws: {overrides: [{version: 4.20.1, cpoImage: example.com/cpo:fix}]}}`))
	if err != nil {
		log.Panic(err)
	}
	ref := kube.Ref{Namespace: "clusters", Name: "demo"}
	verification, err := hostedcluster.Verify(context.Background(), cluster, overrides, ref)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(verification.Cause)
}
