package command

import (
	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/changelog"
)

// TrackerFlag is the flag --issue-tracker.
type TrackerFlag struct{ address string }

// Register adds the flag to a command.
func (f *TrackerFlag) Register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "issue-tracker", changelog.DefaultTracker, "the Jira to which issues are linked")
}

// Parse returns the tracker's address.
func (f *TrackerFlag) Parse() (string, error) {
	tracker, err := changelog.ParseTracker(f.address)
	if err != nil {
		return "", Usagef("--issue-tracker: %w", err)
	}
	return tracker, nil
}
