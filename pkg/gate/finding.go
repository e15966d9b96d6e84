package gate

import (
	"fmt"
)

// The rules' groups.
const (
	// groupRunTime findings make the controller ignore the stream.
	groupRunTime = "run-time"
	// groupPresubmit findings fail the pull request.
	groupPresubmit = "presubmit"
	// groupTrap findings are caught by neither.
	groupTrap = "trap"
	// groupChange findings are against a base.
	groupChange = "change"
	// groupJob findings are against a checkout of openshift/release.
	groupJob = "job"
)

const (
	severityError   = "error"
	severityWarning = "warning"
)

// Finding is one thing that is wrong with a config.
type Finding struct {
	// Severity is error or warning.
	Severity string `json:"severity"`
	Group    string `json:"group"`
	// Path is where it is, such as verify.e2e-aks.
	Path    string `json:"path"`
	Message string `json:"message"`

	stopsController bool
}

// String returns the finding as "severity group: path: message".
func (f Finding) String() string {
	if f.Path == "" {
		return fmt.Sprintf("%s %s: %s", f.Severity, f.Group, f.Message)
	}
	return fmt.Sprintf("%s %s: %s: %s", f.Severity, f.Group, f.Path, f.Message)
}

// StopsController reports whether the stream stands still until the finding is fixed. The answer is the same for an
// error that a base has turned into a warning.
func (f Finding) StopsController() bool { return f.stopsController }

// A flaw is a finding, with what is needed to look for it in the base.
type flaw struct {
	Finding
	// entry is the entry that has the flaw, such as verify.e2e-aks. It is usually the path.
	entry string
	// identity tells the flaw from others at its path. It is usually the message, but never holds a size or a line.
	identity string
	// unparseable is set if the controller's JSON decoder refuses the file.
	unparseable bool
}

// A lint is one config, and the flaws found in it so far.
type lint struct {
	config
	// decoded is false if the text is not JSON, so that config is empty.
	decoded bool
	flaws   []*flaw
}

func (l *lint) errorf(group, path, format string, args ...any) *flaw {
	return l.add(Finding{
		Severity: severityError, Group: group, Path: path, Message: fmt.Sprintf(format, args...),
		stopsController: group == groupRunTime,
	})
}

// noProwJob reports an entry without a job. andMore ends the message.
func (l *lint) noProwJob(group, path, andMore string) {
	l.errorf(group, path, "it has no prowJob, which crashes the controller%s", andMore).stopsController = true
}

func (l *lint) warnf(group, path, format string, args ...any) *flaw {
	return l.add(Finding{Severity: severityWarning, Group: group, Path: path, Message: fmt.Sprintf(format, args...)})
}

func (l *lint) add(finding Finding) *flaw {
	added := &flaw{Finding: finding, entry: finding.Path, identity: finding.Message}
	l.flaws = append(l.flaws, added)
	return added
}
