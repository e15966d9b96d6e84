package delivery_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nightshift/nightshift/pkg/delivery"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

// history has its commits' positions in the comments.
func history(t *testing.T) *sandbox.Repository {
	return tasktest.Must(sandbox.NewRepository(t.TempDir(),
		sandbox.Commit{Message: "start (#9)"},                                         // 0
		sandbox.Commit{Message: "A-1: the fix (#1)"},                                  // 1
		sandbox.Commit{Message: "[release-1] A-1: the fix (#2)", Parents: []int{0}},   // 2
		sandbox.Commit{Message: "in review", Parents: []int{1}},                       // 3
		sandbox.Commit{Message: `A-1: Revert "the fix (#1)" (#3)`, Parents: []int{1}}, // 4
		sandbox.Commit{Message: `A-1: Revert "Revert "the fix (#1)" (#3)" (#4)`},      // 5
		sandbox.Commit{Message: "B-1: one half (#5)"},                                 // 6
		sandbox.Commit{Message: "B-1: the other half (#6)"},                           // 7
		sandbox.Commit{Message: "a mistake (#7)"},                                     // 8
		sandbox.Commit{Message: `Revert "a mistake (#7)" (#8)`}))                      // 9
}

// streamOf reads words such as 4A, in the order of arrival. Each is a tag, and gives the position of its commit and its
// state. P is Accepted and promoted. In place of the position, ? is a commit that git lacks.
func streamOf(commits []string, tags string) *stream.Stream {
	states := map[byte]stream.State{
		'A': stream.Accepted, 'P': stream.Accepted, 'R': stream.Rejected, 's': stream.Skipped,
		'f': stream.ImportFailed, 'u': stream.Unknown,
	}
	nightlies := &stream.Stream{Imagestream: &imagestream.Stream{}}
	for tag := range strings.FieldsSeq(tags) {
		n := stream.Nightly{Tag: tag, State: states[tag[1]], Commit: strings.Repeat("1", 40)}
		if tag[0] != '?' {
			n.Commit = commits[tag[0]-'0']
		}
		if tag[1] == 'P' {
			n.Annotations = map[string]string{"release.openshift.io/konflux-release-key": "release"}
		}
		nightlies.Nightlies = append([]stream.Nightly{n}, nightlies.Nightlies...)
	}
	return nightlies
}

func local(dir string) delivery.Tracker {
	return delivery.Tracker{Git: gitsource.Client{AllowLocal: true}, Repository: dir}
}

func track(t *testing.T, tracker delivery.Tracker, nightlies *stream.Stream, name string) *delivery.Report {
	return tasktest.Must(tracker.Track(t.Context(), nightlies, tasktest.Must(lineage.ParseName(name))))
}

// brief gives a change's three sightings, with < before one that is the oldest, and then its reverts.
func brief(c delivery.Change) string {
	var words []string
	for _, first := range []*delivery.Sighting{c.FirstNightly, c.FirstAccepted, c.FirstPromoted} {
		if first != nil && first.Oldest {
			words = append(words, "<"+first.Tag)
		} else if first != nil {
			words = append(words, first.Tag)
		}
	}
	for _, revert := range c.Reverts {
		words = append(words, fmt.Sprintf("%s:%s-%s", revert.By, revert.OutFrom, revert.BackIn))
	}
	return strings.Join(words, " ")
}

func TestStages(t *testing.T) {
	t.Parallel()
	repository := history(t)
	for title, c := range map[string]struct {
		name, tags string
		stage      delivery.Stage
		first      string
	}{
		"all the way":              {"5", "5P 6s 6A 7P", delivery.Accepted, "6s 6A 7P"},
		"the first may be gone":    {"5", "6P 7A", delivery.Accepted, "<6P <6P <6P"},
		"the first Accepted too":   {"5", "5s 6s 7A", delivery.Accepted, "6s <7A"},
		"the first is still there": {"5", "5s 6A", delivery.Accepted, "6A 6A"},
		"rejected":                 {"5", "5A 6R", delivery.NotAccepted, "6R"},
		"none is Accepted":         {"5", "5R 6R", delivery.NotAccepted, "6R"},
		"not built":                {"5", "5A", delivery.NotBuilt, ""},
		"not imported":             {"5", "5A 6f", delivery.NotBuilt, ""},
		"an empty stream":          {"5", "", delivery.NotBuilt, ""},
		"not merged":               {"99", "5A", delivery.NotMerged, ""},
		"no such issue":            {"C-1", "5A", delivery.NotMerged, ""},
		"a commit in review":       {repository.Commits[3], "5A", delivery.NotMerged, ""},
		"a commit":                 {repository.Commits[6][:8], "5A 7A", delivery.Accepted, "7A 7A"},
		"a backport":               {"2", "5A", delivery.OtherBranch, ""},

		"an older commit came late":   {"5", "5A 7s 0s 6A", delivery.Accepted, "7s 6A"},
		"an older commit is Accepted": {"5", "0A 6A 5A", delivery.Displaced, "6A 6A"},
		"another branch is Accepted":  {"5", "0A 6A 2A", delivery.Displaced, "6A 6A"},

		"reverted":                    {"1", "0A 1A 4s 4A", delivery.Reverted, "1A 1A #3:4s-"},
		"in again":                    {"1", "0A 1A 4A 1s 5s 6A", delivery.Accepted, "1A 1A #3:4A-5s"},
		"in again, and not Accepted":  {"1", "0A 4A 5R", delivery.Reverted, "5R #3:4A-5R"},
		"the revert is not built yet": {"7", "0A 8A", delivery.Accepted, "8A 8A #8:-"},
		"reverted before any build":   {"7", "0A", delivery.Reverted, "#8:-"},

		"an issue, without its backport and reverts": {"A-1", "0A 5A", delivery.Accepted, "5A 5A"},
		"an issue that is reverted":                  {"A-1", "0A 4A", delivery.Reverted, "#3:4A-"},
		"half of an issue":                           {"B-1", "0A 6A", delivery.NotBuilt, "6A 6A"},

		"an unknown verdict":                {"5", "0A 6A 7u", delivery.Unknown, "6A 6A"},
		"one that does not matter":          {"5", "0A 5u", delivery.NotBuilt, ""},
		"an Accepted commit that is gone":   {"5", "0A 6A ?A", delivery.Unknown, "6A 6A"},
		"a newer commit that is gone":       {"5", "0A ?s", delivery.Unknown, ""},
		"an older one that is gone":         {"5", "?A 6A", delivery.Accepted, "<6A <6A"},
		"a checkout that has fallen behind": {"99", "0A ?s", delivery.Unknown, ""},
		"no such commit":                    {"0123456789", "5A", delivery.Unknown, ""},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			report := track(t, local(repository.Dir), streamOf(repository.Commits, c.tags), c.name)
			tasktest.Equal(t, report.Stage, c.stage)
			first := ""
			if len(report.Changes) > 0 {
				first = brief(report.Changes[0])
			}
			tasktest.Equal(t, first, c.first)
			tasktest.Equal(t, report.Err() == nil, c.stage == delivery.Accepted)
			tasktest.Equal(t, errors.Is(report.Err(), delivery.ErrUnknown), c.stage == delivery.Unknown)
			tasktest.Equal(t, len(report.Unseen) > 0, strings.Contains(c.tags, "?"))
		})
	}
}

func TestAFixThatLandsAgainUnderItsKey(t *testing.T) {
	t.Parallel()
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(),
		sandbox.Commit{Message: "fix: A-1: retry (#1)"},                           // 0
		sandbox.Commit{Message: "B-1: one half (#2)"},                             // 1
		sandbox.Commit{Message: "B-1: the other half (#3)"},                       // 2
		sandbox.Commit{Message: "revert: B-1: one half (#4)"},                     // 3
		sandbox.Commit{Message: `Revert "fix: A-1: retry (#1)" (#5)`},             // 4
		sandbox.Commit{Message: "[release-1] B-1: one half (#6)"},                 // 5
		sandbox.Commit{Message: "[A-1] retry, with care (#7)", Parents: []int{4}}, // 6
		sandbox.Commit{Message: `A-1: Revert "[A-1] retry, with care (#7)" (#8)`}, // 7
		sandbox.Commit{Message: "retry at last (A-1) (#9)"}))                      // 8
	for _, c := range []struct {
		name, tags string
		stage      delivery.Stage
	}{
		{"A-1", "0A 4A 8A", delivery.Accepted},
		{"A-1", "0A 4A 8R", delivery.NotAccepted},
		{"1", "0A 4A 8A", delivery.Reverted},
		{"B-1", "0A 4A 8A", delivery.Reverted},
	} {
		report := track(t, local(repository.Dir), streamOf(repository.Commits, c.tags), c.name)
		tasktest.Equal(t, report.Stage, c.stage)
	}
	report := track(t, local(repository.Dir), streamOf(repository.Commits, "8A"), "A-1")
	tasktest.Equal(t, report.Changes[0].LandedAgainAs, "#7")
	tasktest.Equal(t, report.In(repository.Commits[8]), lineage.Held)
	tasktest.Equal(t, report.In(repository.Commits[7]), lineage.Absent)

	tasktest.Must(repository.Git("update-ref", "refs/heads/main", repository.Commits[7]))
	tasktest.Equal(t, track(t, local(repository.Dir), streamOf(repository.Commits, "7A"), "A-1").Stage, delivery.Reverted)
}

func TestTheBranch(t *testing.T) {
	t.Parallel()
	repository := history(t)
	nightlies := streamOf(repository.Commits, "0A")
	checkout := &sandbox.Repository{Dir: t.TempDir()}
	tasktest.Must(checkout.Git("clone", "--quiet", "--branch=side-2", repository.Dir, "."))
	for _, tracker := range []delivery.Tracker{local(repository.Dir), local(checkout.Dir)} {
		tasktest.Equal(t, track(t, tracker, nightlies, "2").Stage, delivery.OtherBranch)
		tracker.Branch = "side-2"
		tasktest.Equal(t, track(t, tracker, nightlies, "A-1").Stage, delivery.NotBuilt)
		tasktest.Equal(t, track(t, tracker, streamOf(repository.Commits, "2A"), "A-1").Stage, delivery.Accepted)
		tracker.Branch = "mistyped"
		_, err := tracker.Track(t.Context(), nightlies, lineage.Name{PullRequest: 2})
		expect.Reason(t, err, reason.NotFound, "mistyped")
	}
}

func TestOneFetchAnswersForAnyCommit(t *testing.T) {
	t.Parallel()
	s, repository := tasktest.Sandbox(t), history(t)
	tasktest.Must(repository.Git("update-ref", "-d", "refs/heads/side-3"))
	tasktest.Must(repository.Git("update-ref", "refs/pull/10/head", repository.Commits[3]))
	tracker := delivery.Tracker{Repository: s.Git.Serve("team/operator", repository.Dir, sandbox.GitOptions{})}
	var requests atomic.Int64
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(w, r)
	})
	nightlies := streamOf(repository.Commits, "0A 1s 4R 5A")
	for name, want := range map[string]string{"A-1": "ahahrhhhhhu", "B-1": "aaaaaaahhhu", "C-1": "aaaaaaaaaaa"} {
		requests.Store(0)
		report := tasktest.Must(tracker.Track(t.Context(), nightlies, lineage.Name{Issue: name}, repository.Commits[3]))
		letters := ""
		for _, commit := range append(repository.Commits, "0123456789") {
			letters += string(report.In(commit)[:1])
		}
		tasktest.Equal(t, letters, want)
		tasktest.Equal(t, requests.Load(), 3) // the advertisement, the refs and one pack
	}
	tasktest.Equal(t, track(t, tracker, nightlies, repository.Commits[3]).Stage, delivery.NotMerged)
}

// agreeWithGit makes a stream of commits in any order, and asks git which is the first to hold each of some others.
func agreeWithGit(t *testing.T, repository *sandbox.Repository, questions int) {
	commits := strings.Fields(tasktest.Must(repository.Git("rev-list", "--max-count=200", "main")))
	random := rand.New(rand.NewPCG(1, 2))
	nightlies := new(stream.Stream)
	for _, i := range random.Perm(len(commits))[:6] {
		nightlies.Nightlies = append(nightlies.Nightlies,
			stream.Nightly{Tag: commits[i], Commit: commits[i][:10], State: stream.Accepted})
	}
	answers := map[bool]int{}
	for i := range questions {
		commit := commits[i*(len(commits)-1)/(questions-1)]
		first := ""
		for _, n := range nightlies.Nightlies {
			_, err := repository.Git("merge-base", "--is-ancestor", commit, n.Tag)
			if exit, ran := errors.AsType[*exec.ExitError](err); err == nil {
				first = n.Tag
			} else if !ran || exit.ExitCode() != 1 {
				t.Fatal(err)
			}
		}
		report := track(t, local(repository.Dir), nightlies, commit)
		tasktest.Equal(t, strings.TrimPrefix(strings.Split(brief(report.Changes[0]), " ")[0], "<"), first)
		_, err := repository.Git("merge-base", "--is-ancestor", commit, report.NewestAccepted)
		tasktest.Equal(t, report.Err() == nil, err == nil)
		answers[err == nil]++
	}
	tasktest.Equal(t, len(answers), 2)
}

func TestAgreesWithGit(t *testing.T) {
	t.Parallel()
	_, sample := tasktest.Sample(t)
	agreeWithGit(t, sample.Repository, 8)
}

func TestAgreesWithGitOnHyperShiftsHistory(t *testing.T) {
	t.Parallel()
	if !tasktest.Long() {
		t.Skip("NIGHTSHIFT_LONG_TESTS is not set")
	}
	agreeWithGit(t, tasktest.HyperShiftHistory(t), 15)
}
