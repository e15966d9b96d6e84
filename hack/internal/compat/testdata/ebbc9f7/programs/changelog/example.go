package example

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

func main() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_, err := sandbox.NewRepository(dir,
		sandbox.Commit{Tags: []string{"v1.0.0"}},
		sandbox.Commit{Message: "OCPBUGS-1: keep node labels (#7)"})
	if err != nil {
		log.Panic(err)
	}

	changes, err := changelog.Between(context.Background(), gitsource.Client{AllowLocal: true}, dir, "v1.0.0", "main")
	if err != nil {
		log.Panic(err)
	}
	for _, entry := range changes.Entries {
		fmt.Println(entry.Number, entry.Issues, entry.Subject)
	}
}
