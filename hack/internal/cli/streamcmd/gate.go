package streamcmd

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/gate"
)

func gateCommand() *cobra.Command {
	return command.Group("gate", "Check the release controller's config", gateLintCommand())
}

func gateLintCommand() *cobra.Command {
	var output command.OutputFlag
	var linter gate.Linter
	var base, releaseRepo string
	cmd := &cobra.Command{
		Use: "lint FILE", Args: cobra.ExactArgs(1),
		Short: "Check a config against the run-time rules, the presubmit's, and the traps that neither catches",
		Example: "  nightshift gate lint release-hcp-main.json --release-repo . \\\n" +
			"    --base <(git show HEAD:./release-hcp-main.json)",
		RunE: func(cmd *cobra.Command, args []string) error {
			// A byte order mark is kept, since the controller would fail on it.
			text, err := saved.Bytes(args[0], cmd.InOrStdin())
			if err != nil {
				return err
			}
			if base != "" {
				if linter.Base, err = saved.Bytes(base, cmd.InOrStdin()); err != nil {
					return err
				}
			}
			if releaseRepo != "" {
				linter.ReleaseRepo = os.DirFS(releaseRepo)
			}
			findings, err := linter.Lint(text)
			if err != nil {
				return err
			}
			return showFindings(output.Output(cmd), args[0], findings)
		},
	}
	output.Register(cmd)
	cmd.Flags().StringVar(&base, "base", "",
		"the config before the change; only what the change brings in is an error")
	cmd.Flags().StringVar(&releaseRepo, "release-repo", "", "a checkout of openshift/release, to check the Prow jobs")
	registerInstallStep(cmd, &linter.InstallStep)
	cmd.Flags().StringVar(&linter.InstallVariable, "install-variable", "",
		"the variable from which that step reads the image (default: HyperShift's, or for another step the config's)")
	return cmd
}

func showFindings(output command.Output, file string, findings []gate.Finding) error {
	errorCount := 0
	for _, finding := range findings {
		if finding.Severity == "error" {
			errorCount++
		}
	}
	err := output.Print(map[string][]gate.Finding{"findings": append([]gate.Finding{}, findings...)}, func() {
		for _, finding := range findings {
			output.Out.Line("%s: %s", file, finding.String())
		}
		output.Out.Line("Errors: %d. Warnings: %d.", errorCount, len(findings)-errorCount)
	})
	if errorCount > 0 {
		return fmt.Errorf("%s: %s", file, findings[0])
	}
	return err
}
