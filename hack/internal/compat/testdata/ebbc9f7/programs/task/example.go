package example

import (
	"context"
	"os"

	"github.com/nightshift/nightshift/pkg/task"
)

func main() {
	var params struct {
		Name string `name:"name" help:"Whom to greet."`
	}
	var results struct {
		Greeting string `name:"greeting" help:"What was said."`
	}
	spec := task.Spec{
		Name: "greet", Summary: "Greets someone.", Params: &params, Results: &results,
		Run: func(context.Context, *task.Env) error {
			results.Greeting = "hello, " + params.Name
			return nil
		},
	}
	// A main calls task.Main(spec) instead.
	spec.Execute(context.Background(), []string{"--name=world"}, os.Stdout, os.Stderr)
}
