package cli

import (
	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/changelog"
)

// trackerFlag is the flag --issue-tracker.
type trackerFlag struct{ address string }

func (f *trackerFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "issue-tracker", changelog.DefaultTracker, "the Jira to which issues are linked")
}

func (f *trackerFlag) parse() (string, error) {
	tracker, err := changelog.ParseTracker(f.address)
	if err != nil {
		return "", usagef("--issue-tracker: %w", err)
	}
	return tracker, nil
}
