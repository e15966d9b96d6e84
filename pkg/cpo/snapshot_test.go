package cpo_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// built returns one component, built from a commit that has this overrides file.
func built(t *testing.T, s *sandbox.Sandbox, file string) []snapshot.Component {
	commit := sandbox.Commit{Files: map[string]string{cpo.DefaultPath: file}}
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), commit))
	url := s.Git.Serve(repository.Tip(), repository.Dir, sandbox.GitOptions{})
	source := snapshot.Source{Git: snapshot.Git{URL: url, Revision: repository.Tip()}}
	return []snapshot.Component{{Name: "operator", Source: source}}
}

func TestEachCommitIsCheckedOnce(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	good := built(t, s, images.Replace(aws("4.20.1=$A")))
	twin := slices.Clone(good)
	twin[0].Source.Git.URL += ".git"
	log, logged := tasktest.Log()

	report, err := cpo.SnapshotCheck{Log: log}.Run(t.Context(), slices.Concat(good, twin, built(t, s, "overrides: [a]")))
	expect.Reason(t, err, reason.BadOverrides)
	tasktest.Equal(t, report.Files, 2)
	tasktest.Equal(t, report.Entries, 1)
	tasktest.Contains(t, logged.String(), "overrides.yaml:1: error old-format", "Offline:")
}

func TestADisabledGateAsksNobody(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	components := built(t, s, "overrides: [a]")
	s.Intercept(func(server string, _ http.ResponseWriter, r *http.Request, _ http.Handler) {
		t.Errorf("%s was asked for %s", server, r.URL)
	})
	report, err := cpo.SnapshotCheck{Disabled: true}.Run(t.Context(), components)
	tasktest.NoError(t, err)
	tasktest.Equal(t, report.Verdict(), cpo.Skipped)
}

func TestTheNightlysSummaryCountsTheOldFormat(t *testing.T) {
	t.Parallel()
	nightly := cpo.SnapshotCheck{Checker: cpo.Checker{Policy: cpo.Policy{Rules: rules("old-format=off")}}}
	report, err := nightly.Run(t.Context(), built(t, tasktest.Sandbox(t), oldFormat("example.com/cpo:fix")))
	tasktest.NoError(t, err)
	tasktest.Contains(t, report.Summary(), "1 in the old format")
}

func TestAComponentWhoseCommitIsUnknown(t *testing.T) {
	t.Parallel()
	components := []snapshot.Component{{Name: "operator"}}
	const cause = "component operator has no source.git.url"
	keys := withKey().Policy.PublicKeys
	for name, c := range map[string]struct {
		policy    cpo.Policy
		verdict   cpo.Verdict
		complaint string
	}{
		"by default":          {cpo.Policy{}, cpo.Skipped, ""},
		"required":            {cpo.Policy{Required: true}, cpo.Fail, "the admission requires one"},
		"required, and never": {cpo.Policy{Required: true, FailOn: "never"}, cpo.Fail, ""},
		"with keys":           {cpo.Policy{PublicKeys: keys}, cpo.Fail, "no signature could be checked"},
		"with keys, excused":  {cpo.Policy{PublicKeys: keys, Rules: rules("unverified=warning")}, cpo.Skipped, ""},
	} {
		t.Run(name, func(t *testing.T) {
			log, logged := tasktest.Log()
			report, err := cpo.SnapshotCheck{Checker: cpo.Checker{Policy: c.policy}, Log: log}.Run(t.Context(), components)
			tasktest.Equal(t, report.Verdict(), c.verdict)
			tasktest.Contains(t, logged.String(), cause)
			if c.complaint == "" {
				tasktest.NoError(t, err)
			} else {
				tasktest.ErrorContains(t, err, c.complaint, cause)
			}
		})
	}
}

func TestAFileThatIsNotThere(t *testing.T) {
	t.Parallel()
	components := built(t, tasktest.Sandbox(t), "overrides: []")
	log, logged := tasktest.Log()
	run := func(policy cpo.Policy) (*cpo.Report, error) {
		return cpo.SnapshotCheck{Checker: cpo.Checker{Policy: policy}, Log: log}.Run(t.Context(), components)
	}
	tasktest.Equal(t, tasktest.Must(run(cpo.Policy{Required: true})).Verdict(), cpo.Pass)
	tasktest.Contains(t, logged.String(), "have findings that do not block")

	tasktest.Equal(t, tasktest.Must(run(cpo.Policy{Path: "other"})).Summary(), "skipped: no overrides file was checked")
	_, err := run(cpo.Policy{Path: "other", Required: true})
	expect.Reason(t, err, reason.NoOverrides)

	components[0].Source.Git.URL += "-gone"
	_, err = run(cpo.Policy{})
	expect.Reason(t, err, reason.Forbidden, "component operator")
	tasktest.Equal(t, tasktest.Must(run(cpo.Policy{FailOn: "never"})).Verdict(), cpo.Skipped)
	signed := cpo.Policy{FailOn: "never", PublicKeys: withKey().Policy.PublicKeys}
	tasktest.Equal(t, tasktest.Must(run(signed)).Verdict(), cpo.Fail)
}

func TestAStoppedCheckIsNoVerdict(t *testing.T) {
	t.Parallel()
	stopped, stop := context.WithCancel(t.Context())
	stop()
	checker := cpo.Checker{Policy: cpo.Policy{FailOn: "never"}}
	_, err := checker.Check(stopped, nil)
	tasktest.Equal(t, errors.Is(err, context.Canceled), true)
	_, err = cpo.SnapshotCheck{Checker: checker}.Run(stopped, built(t, tasktest.Sandbox(t), "{}"))
	expect.Is(t, err, network.ErrUnavailable, "component operator")
}
