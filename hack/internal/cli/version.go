package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/version"
)

// addVersion gives the command --version, and a subcommand that prints the same.
func addVersion(root *cobra.Command) {
	root.Version = version.String()
	line := fmt.Sprintf("nightshift %s, %s %s/%s\n", root.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	root.SetVersionTemplate(line)
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprint(cmd.OutOrStdout(), line) },
	})
}
