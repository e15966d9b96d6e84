package cli

import (
	"errors"
	"strings"

	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/pkg/bundle"
	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

// A usageError is a mistake in the command line, with the command whose help would have prevented it.
type usageError struct {
	error
	command string
}

// The library knows no flags, so its errors are completed here.
var flagAdvice = []struct {
	refusal error
	ending  string
}{
	{konflux.ErrWhichPlan, " with --plan"},
	{stream.ErrWhichComponent, ": name one with --component"},
	{changelog.ErrRepository, ": name one that has the commits with --repo"},
	{rollout.ErrRolloutsDiffer, " with --image"},
	{rollout.ErrNotOurs, ": ask whoever set it, or use --force"},
	{rollout.ErrTenantsUnchecked, ", or use --allow-unchecked-tenants"},
	{rollout.ErrUnverifiable, ", or use --allow-unverified"},
	{rollout.ErrReplacesNodes, ": answer yes, or give --yes"},
	{rollout.ErrSuperseded, ": use --force to go back"},
	{rollout.ErrBackedOut, ": use --force to roll it out again"},
	{stream.ErrNotMerged, ": name another branch with --branch, or a hotfix with --image"},
	{bundle.ErrCommitUnknown, ": name it with --commit"},
}

// reportError prints err as one line, and returns its exit code.
func reportError(stderr display.Printer, err error) int {
	message := strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "; ")
	for _, advice := range flagAdvice {
		if errors.Is(err, advice.refusal) {
			message += advice.ending
		}
	}
	stderr.Line("ERROR: %s", message)
	if usage, ok := errors.AsType[usageError](err); ok {
		stderr.Line("See '%s --help'.", usage.command)
	}
	return exit.Code(err)
}
