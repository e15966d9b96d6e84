package cpo_test

import (
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// setting is a commit that sets the one override.
func setting(image string, tags ...string) sandbox.Commit {
	return sandbox.Commit{Files: map[string]string{cpo.DefaultPath: images.Replace(aws("4.20.1=" + image))}, Tags: tags}
}

// nightlyOf runs the check on the last of the commits.
func nightlyOf(t *testing.T, s *sandbox.Sandbox, policy cpo.Policy, commits ...sandbox.Commit) (*cpo.Report, error) {
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), commits...))
	// Two repositories can differ only in their tags, so the tip is no name for one.
	url := s.Git.Serve(rand.Text(), repository.Dir, sandbox.GitOptions{})
	nightly := cpo.SnapshotCheck{Checker: online()}
	nightly.Checker.Policy, nightly.Git.Network = policy, tasktest.Quick
	source := snapshot.Source{Git: snapshot.Git{URL: url, Revision: repository.Tip()}}
	return nightly.Run(t.Context(), []snapshot.Component{{Name: "operator", Source: source}})
}

func TestABadImageBlocksTheNightlyOnlyIfItIsNew(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	good := s.Registry.Push("team/cpo", sandbox.CPOImage("4.20"))
	amd64Only := s.Registry.Push("team/cpo", sandbox.Image{Labels: sandbox.CPOImage("4.20").Labels})
	missing := s.Registry.Host + "/team/cpo@sha256:" + strings.Repeat("0", 64)
	for rule, bad := range map[string]string{"image-missing": missing, "missing-architecture": amd64Only} {
		unreadable := sandbox.Commit{Files: map[string]string{cpo.DefaultPath: "[" + bad}, Tags: []string{"v0.1.0"}}
		for name, c := range map[string]struct {
			commits  []sandbox.Commit
			severity string
		}{
			"added just now":          {[]sandbox.Commit{setting(good, "v0.1.0"), setting(bad)}, "error"},
			"added a while ago":       {[]sandbox.Commit{setting(good, "v0.1.0"), setting(bad), {}, {}}, "error"},
			"added with a tag":        {[]sandbox.Commit{setting(good, "v0.1.0"), setting(bad, "v0.1.1")}, "error"},
			"added with the file":     {[]sandbox.Commit{{Tags: []string{"v0.1.0"}}, setting(bad)}, "error"},
			"back after a tag":        {[]sandbox.Commit{setting(bad, "v0.1"), setting(good, "v0.2"), setting(bad)}, "error"},
			"a module's tag":          {[]sandbox.Commit{setting(good, "v0.1.0"), setting(bad, "api/v0.2.0"), {}}, "error"},
			"only other tags":         {[]sandbox.Commit{setting(good, "start"), setting(bad), {}}, "error"},
			"no tag, added just now":  {[]sandbox.Commit{setting(good), setting(bad)}, "error"},
			"old":                     {[]sandbox.Commit{setting(good, "v0.1.0"), setting(bad, "v0.1.1"), {}}, "warning"},
			"old, in a broken file":   {[]sandbox.Commit{unreadable, setting(bad)}, "warning"},
			"no tag, and not changed": {[]sandbox.Commit{setting(bad), {}}, "warning"},
			"the first commit":        {[]sandbox.Commit{setting(bad, "v0.1.0")}, "warning"},
		} {
			t.Run(rule+" "+name, func(t *testing.T) {
				t.Parallel()
				report, err := nightlyOf(t, s, cpo.Policy{}, c.commits...)
				tasktest.Equal(t, brief(report), "5 "+c.severity+" "+rule+" 4.20.1")
				tasktest.Equal(t, err != nil, c.severity == "error")
				tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), false)
			})
		}
	}

	_, err := nightlyOf(t, s, cpo.Policy{}, setting(good, "v0.1.0"), setting(missing))
	expect.Reason(t, err, reason.BadOverrides, "git tag v0.1.0")
	_, err = nightlyOf(t, s, cpo.Policy{Rules: rules("image-missing=warning")}, setting(good, "v0.1.0"), setting(missing))
	tasktest.NoError(t, err)

	moved := sandbox.Commit{Files: map[string]string{"moved.yaml": setting(missing).Files[cpo.DefaultPath]}}
	_, err = nightlyOf(t, s, cpo.Policy{Path: "moved.yaml"}, setting(missing, "v0.1.0"), moved)
	tasktest.NoError(t, err)
}

func TestAFileThatHasVanishedBlocksTheNightly(t *testing.T) {
	t.Parallel()
	s := tasktest.Sandbox(t)
	without := sandbox.Commit{Removed: []string{cpo.DefaultPath}}
	report, err := nightlyOf(t, s, cpo.Policy{}, setting("$A", "v0.1.0"), without, sandbox.Commit{})
	expect.Reason(t, err, reason.BadOverrides, "file-vanished", "git tag v0.1.0", "set path")
	tasktest.Equal(t, report.Verdict(), cpo.Fail)

	report, err = nightlyOf(t, s, cpo.Policy{FailOn: "never"}, setting("$A", "v0.1.0"), without)
	tasktest.NoError(t, err)
	tasktest.Equal(t, report.Verdict(), cpo.Fail)

	report, err = nightlyOf(t, s, cpo.Policy{}, sandbox.Commit{Tags: []string{"v0.1.0"}}, sandbox.Commit{})
	tasktest.NoError(t, err)
	tasktest.Equal(t, report.Verdict(), cpo.Skipped)
}

func TestWhatTheNightlyCannotSee(t *testing.T) {
	t.Parallel()
	const down, denied = http.StatusServiceUnavailable, http.StatusUnauthorized
	for name, c := range map[string]struct {
		// registry and history are the status with which they fail, or 0.
		registry, history int
		before, after     string
		outage            bool
	}{
		"a new image in an outage":    {registry: down, before: "missing", after: "good", outage: true},
		"an old image in an outage":   {registry: down, before: "good", after: "good"},
		"a new image that is private": {registry: denied, before: "missing", after: "good"},
		"whether a flaw is new":       {history: down, before: "missing", after: "missing", outage: true},
		"whether there was a file":    {history: down, before: "good", outage: true},
		"a history that is not asked": {history: down, before: "missing", after: "good"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := tasktest.Sandbox(t)
			s.Registry.Push("team/cpo:good", sandbox.CPOImage("4.20"))
			s.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
				body := string(tasktest.Must(io.ReadAll(r.Body)))
				r.Body = io.NopCloser(strings.NewReader(body))
				switch {
				case server == "registry" && c.registry != 0:
					w.WriteHeader(c.registry)
				case strings.Contains(body, "tree:0") && c.history != 0:
					w.WriteHeader(c.history)
				default:
					next.ServeHTTP(w, r)
				}
			})
			repository := s.Registry.Host + "/team/cpo:"
			built := setting(repository + c.after)
			if c.after == "" {
				built = sandbox.Commit{Removed: []string{cpo.DefaultPath}}
			}
			_, err := nightlyOf(t, s, cpo.Policy{}, setting(repository+c.before, "v0.1.0"), built)
			tasktest.Equal(t, err != nil, c.outage)
			tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), c.outage)
		})
	}
}
