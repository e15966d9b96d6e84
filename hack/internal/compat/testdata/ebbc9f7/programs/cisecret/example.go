package example

import (
	"context"
	"fmt"
	"os"

	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

func main() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()

	credential, _ := cisecret.Parse(s.CI.Kubeconfig("revoked"), network.Policy{})
	fmt.Println(credential.Prove(context.Background(), sandbox.SampleStream))
}
