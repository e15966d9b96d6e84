package example

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

func main() {
	s := sandbox.Start(os.TempDir())
	defer s.Close()
	s.Registry.Push("team/operator:v1", sandbox.Image{})

	client, _ := registry.New(network.Policy{}, registry.Options{})
	for _, tag := range []string{"v1", "v2"} {
		ref, _ := registry.ParseReference(s.Registry.Host + "/team/operator:" + tag)
		_, err := client.Resolve(context.Background(), ref)
		fmt.Println(tag, "is missing:", errors.Is(err, registry.ErrNotFound))
	}
}
