package example

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/nightshift/nightshift/pkg/artifact"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

func main() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	check(os.WriteFile(filepath.Join(dir, "data.json"), []byte("{}"), 0o600))
	servers := sandbox.Start(dir)
	defer servers.Close()

	ctx := context.Background()
	client, err := registry.New(network.Policy{}, registry.Options{})
	check(err)
	uri, err := artifact.Push(ctx, client, dir, servers.Registry.Host+"/artifacts", "1d")
	check(err)
	check(artifact.Pull(ctx, client, uri, filepath.Join(dir, "copy")))

	data, err := os.ReadFile(filepath.Join(dir, "copy", "data.json"))
	check(err)
	fmt.Println(string(data))
}
