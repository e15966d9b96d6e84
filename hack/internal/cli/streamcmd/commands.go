// Package streamcmd has the commands that look after the stream of nightlies, and after what goes into it.
package streamcmd

import (
	"github.com/spf13/cobra"
)

// Commands returns them all.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		statusCommand(), doctorCommand(), changelogCommand(), releaseCommand(), containsCommand(),
		withdrawCommand(), pruneCommand(), rotateCommand(), gateCommand(), cpoCommand(),
	}
}
