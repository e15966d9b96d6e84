package example

import (
	"context"
	"fmt"
	"log"

	"github.com/nightshift/nightshift/pkg/mapping"
)

func main() {
	snapshot := `{"components": [{"name": "cli"}, {"name": "operator", "containerImage": "example.com/op@sha256:ab"}]}`
	data := `{"mapping": {"components": [{"name": "operator", "release-version": "0.0.1"}]}}`
	mapped, err := mapping.Mapper{}.Apply(context.Background(), []byte(snapshot), []byte(data))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(mapped))
}
