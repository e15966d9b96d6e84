package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/pkg/registry"
)

func taskCommand() *cobra.Command {
	var image, program string
	cmd := &cobra.Command{
		Use: "task BINARY --image IMAGE", Args: cobra.ExactArgs(1),
		Short: "Print the Task of a program of your own that calls task.Main",
		Long: `Print the Task of a program of your own that calls task.Main.

It runs BINARY to ask for its interface, so that must be built for this machine.`,
		Example: "  go build -o check-labels . && nightshift task check-labels --image quay.io/my-team/check-labels:1.0",
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := registry.ParseReference(image); err != nil {
				return command.Usagef("--image: %w", err)
			}
			binary, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			text, err := catalog.OutsideTask(cmd.Context(), binary, image, program)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&image, "image", "", "the image that holds the program")
	cmd.Flags().StringVar(&program, "command", "", "the program's path in the image (default: /NAME, after the task)")
	_ = cmd.MarkFlagRequired("image")
	return cmd
}
