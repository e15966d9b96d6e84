package cpo_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// awkward has each kind of line break, and both forms of a workflow command.
const awkward = "x\n::error::a\r::error::b\u0085::error::c\u2028::error::d ###[error]e 100%"

// awkwardReport has that text in a change and in its findings.
func awkwardReport(t *testing.T) *cpo.Report {
	checker := cpo.Checker{Base: []byte{}, Policy: cpo.Policy{TrustedRepositories: []string{"example.com"}}}
	return check(t, checker, aws("4.20.1="+awkward)+fmt.Sprintf("%q: 1\n", awkward))
}

// commands returns the lines of text that start as a workflow command does. Nothing else may look like one.
func commands(t *testing.T, text string) (found []string) {
	t.Helper()
	tasktest.Lacks(t, text, "##[", "\r", "\u0085", "\u2028")
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			found = append(found, line)
		}
	}
	return found
}

func TestOutsideTextIsInertInText(t *testing.T) {
	t.Parallel()
	report := awkwardReport(t)
	for _, file := range []string{"overrides.yaml", "\u00a0 ::error::a", ":::a", awkward} {
		var out strings.Builder
		tasktest.NoError(t, report.WriteText(&out, file))
		tasktest.Equal(t, commands(t, out.String()), nil)
		lines := len(report.Changes) + len(report.Findings) + len(report.Notes) + 1
		tasktest.Equal(t, strings.Count(out.String(), "\n"), lines)
		tasktest.Equal(t, commands(t, report.Err(file).Error()), nil)
	}
	tasktest.Equal(t, commands(t, new(cpo.Overrides).WhyNone("aws", awkward)), nil)
}

func TestOnlyFindingsAreWorkflowCommands(t *testing.T) {
	t.Parallel()
	report := awkwardReport(t)
	var out strings.Builder
	tasktest.NoError(t, report.WriteGitHub(&out, "a,b\n::%.yaml"))
	found := commands(t, out.String())
	tasktest.Equal(t, len(found), len(report.Findings))
	for _, command := range found {
		tasktest.Contains(t, command, " file=a%2Cb %3A%3A%25.yaml,line=")
	}
	tasktest.Contains(t, found[0], "100%25")
}

func TestOutsideTextIsInertAndUnchangedInJSON(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	tasktest.NoError(t, awkwardReport(t).WriteJSON(&out))
	tasktest.Equal(t, commands(t, out.String()), nil)
	var decoded struct{ Changes []cpo.Change }
	tasktest.NoError(t, json.Unmarshal([]byte(out.String()), &decoded))
	tasktest.Equal(t, decoded.Changes[0].To, awkward)
}

func TestJSONHasListsRatherThanNull(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{"": `"findings": []`, "a: 1": `"versions": []`} {
		var out strings.Builder
		tasktest.NoError(t, check(t, cpo.Checker{}, file).WriteJSON(&out))
		tasktest.Contains(t, out.String(), want)
	}
}
