package example

import (
	"context"
	"fmt"
	"os"

	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/datadir"
)

func main() {
	shared, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(shared)

	var params datadir.Source
	spec := task.Spec{Name: "note", Params: &params, Run: func(ctx context.Context, env *task.Env) error {
		dir, err := params.Restore(ctx, env)
		if err != nil {
			return err
		}
		fmt.Println(dir.Write("notes/today.txt", []byte("all is well")))
		fmt.Println(dir.Write("../today.txt", nil))
		_, err = dir.Save(ctx)
		return err
	}}
	spec.Execute(context.Background(), []string{"--dataDir=" + shared}, os.Stdout, os.Stderr)
}
