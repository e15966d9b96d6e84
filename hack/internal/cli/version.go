package cli

import (
	"errors"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pipelines"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			text, err := pipelines.Files.ReadFile(tekton.File("nightly-release-tag"))
			var pipeline metav1.PartialObjectMetadata
			if err := errors.Join(err, kyaml.Unmarshal(text, &pipeline)); err != nil {
				return err
			}
			build, _ := debug.ReadBuildInfo()
			display.New(cmd.OutOrStdout()).Line("nightshift %s, catalog %s, %s %s/%s",
				build.Main.Version, pipeline.Labels["app.kubernetes.io/version"],
				runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return nil
		},
	}
}
