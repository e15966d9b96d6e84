package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/gate"
)

func gateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "gate", Short: "Check the release controller's config", Args: cobra.NoArgs, RunE: needSubcommand}
	cmd.AddCommand(gateLintCommand())
	return cmd
}

func gateLintCommand() *cobra.Command {
	var output format
	var base, releaseRepo string
	cmd := &cobra.Command{
		Use: "lint FILE", Args: cobra.ExactArgs(1),
		Short:   "Check a config against the run-time rules, the presubmit's, and the traps that neither catches",
		Example: "  nightshift gate lint release-hcp-main.json --release-repo . --base <(git show HEAD:./release-hcp-main.json)",
		RunE: func(cmd *cobra.Command, args []string) error {
			// As it is: a byte order mark is something that the controller would trip on.
			text, err := saved.Bytes(args[0], cmd.InOrStdin())
			var linter gate.Linter
			if err == nil && base != "" {
				linter.Base, err = saved.Text(base, cmd.InOrStdin())
			}
			if err != nil {
				return err
			}
			if releaseRepo != "" {
				linter.ReleaseRepo = os.DirFS(releaseRepo)
			}
			findings, err := linter.Lint(text)
			if err != nil {
				return err
			}
			return showFindings(newPrinter(cmd.OutOrStdout()), output, args[0], findings)
		},
	}
	output.register(cmd)
	cmd.Flags().StringVar(&base, "base", "", "the config before the change")
	cmd.Flags().StringVar(&releaseRepo, "release-repo", "", "a checkout of openshift/release, to check the Prow jobs")
	return cmd
}

func showFindings(out printer, output format, file string, findings []gate.Finding) error {
	errorCount := len(slices.DeleteFunc(slices.Clone(findings), func(f gate.Finding) bool { return f.Severity != "error" }))
	err := output.print(out, map[string][]gate.Finding{"findings": append([]gate.Finding{}, findings...)}, func() {
		for _, finding := range findings {
			out.line("%s: %s", file, finding.String())
		}
		out.line("Errors: %d. Warnings: %d.", errorCount, len(findings)-errorCount)
	})
	if errorCount > 0 {
		return fmt.Errorf("%s: %s", file, findings[0])
	}
	return err
}
