package example

import (
	"context"
	"fmt"
	"os"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

func main() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	tagged := sandbox.Commit{Tags: []string{"v1.0.0"}}
	repository, _ := sandbox.NewRepository(dir, tagged, sandbox.Commit{}, sandbox.Commit{})

	history, _ := gitsource.Client{AllowLocal: true}.History(context.Background(), dir, repository.Tip())
	description, _ := history.Describe(repository.Tip())
	fmt.Println(description.Tag, description.Distance)
}
