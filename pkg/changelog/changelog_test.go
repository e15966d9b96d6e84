package changelog_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A history is the commits of a repository. The last is the tip of main.
type history []sandbox.Commit

// push adds a commit to main, as a squash or a rebase does.
func (h *history) push(message string) { *h = append(*h, sandbox.Commit{Message: message}) }

// merge adds a branch of one commit, and merges it into main.
func (h *history) merge(message string) {
	main := len(*h) - 1
	h.push("on a branch (#1)")
	*h = append(*h, sandbox.Commit{Parents: []int{main, main + 1}, Message: message})
}

func (h history) serve(t *testing.T, s *sandbox.Sandbox) (url string, repository *sandbox.Repository) {
	repository = tasktest.Must(sandbox.NewRepository(t.TempDir(), h...))
	return s.Git.Serve("team/operator", repository.Dir, sandbox.GitOptions{}), repository
}

// summary has a line for each entry: its number, issues and subject.
func summary(log *changelog.Changelog) (lines []string) {
	for _, entry := range log.Entries {
		lines = append(lines, fmt.Sprintf("%d %v %s", entry.Number, entry.Issues, entry.Subject))
	}
	return lines
}

func TestEveryWayToMergeInOneHistory(t *testing.T) {
	t.Parallel()
	h := history{{}}
	// A commit is only counted if want is "".
	commits := []struct {
		add           func(string)
		message, want string
	}{
		{h.merge, "Merge pull request #11 from a/b\n\nTEAM-1: a merge", "11 [TEAM-1] a merge"},
		{h.push, "TEAM-2: start the proxy last (#12)\n\n* one (#2)\n* two", "12 [TEAM-2] start the proxy last (#12)"},
		{h.merge, "TEAM-3: a merge by its title (#13)", "13 [TEAM-3] a merge by its title (#13)"},
		{h.merge, "With its description (#14)\r\n\r\nTEAM-9: see (#2)", "14 [] With its description (#14)"},
		{h.push, "TEAM-4: rebased", ""},
		{h.push, "Rebased too\n\nIt follows (#12)", ""},
		{h.push, `Revert "start the proxy last (#12)" (#15)`, `15 [] Revert "start the proxy last (#12)" (#15)`},
		{h.push, `Revert "start the proxy last (#12)"`, ""},
		{h.merge, "Merge pull request #16 from a/revert\n\nRevert x (#12)", "16 [] Revert x (#12)"},
		{h.push, "[release-1.0] a backport (#12) (#17)", "17 [] a backport (#12) (#17)"},
		{h.push, "Typed by hand(#23)", "23 [] Typed by hand(#23)"},
		{h.push, "Undo what (#12) broke", ""},
		{h.push, "Merge pull request #11 from a/b\n\nPicked from another branch", ""},
		{h.push, "Merge pull request #11 from a/b (#18)", "18 [] Merge pull request #11 from a/b (#18)"},
		{h.merge, "Merge pull request #11 from a/b (#19)", "19 [] Merge pull request #11 from a/b (#19)"},
		{h.merge, "Merge pull request #20 from a/fix(#2)\n\nAn odd branch", "20 [] An odd branch"},
		{h.merge, "Merge pull request #21 from a/no-body", "21 [] Merge"},
		{h.merge, "Merge branch 'release-1.0'", ""},
		{h.merge, "Merge commit from fork", ""},
		{h.push, "Not a number (#" + strings.Repeat("9", 20) + ")", ""},
		{h.merge, "Merge pull request #22 from a/b\n\nBug 12, 3, 12: two\nlines", "22 [12 3] two"},
	}
	var want []string
	for _, commit := range commits {
		commit.add(commit.message)
		if commit.want != "" {
			want = append([]string{commit.want}, want...)
		}
	}
	url, repository := h.serve(t, tasktest.Sandbox(t))

	log := tasktest.Must(changelog.Between(t.Context(), gitsource.Client{}, url, repository.Commits[0], "main"))
	tasktest.Equal(t, summary(log), want)
	tasktest.Equal(t, log.Entries[0].Commit, repository.Tip())
	byGit := tasktest.Must(repository.Git("rev-list", "--count", "--first-parent", log.From+".."+log.To))
	tasktest.Equal(t, fmt.Sprint(len(log.Entries)+log.Elided), byGit)
}

func TestTheEndsOfARange(t *testing.T) {
	t.Parallel()
	h := history{{Tags: []string{"v1"}}, {Message: "a change (#2)"}}
	url, repository := h.serve(t, tasktest.Sandbox(t))
	between := func(from, to string) (*changelog.Changelog, error) {
		return changelog.Between(t.Context(), gitsource.Client{}, url, from, to)
	}
	tip := repository.Tip()
	tasktest.Equal(t, tasktest.Must(between(tip, "main")),
		&changelog.Changelog{Repository: gitsource.Canonical(url), From: tip, To: tip, Entries: []changelog.Entry{}})

	for _, c := range []struct{ from, to, want string }{
		{"main", "v1", "swap the two"},
		{"mistyped", "main", `looking for "mistyped"`},
		{"v1", "mistyped", `looking for "mistyped"`},
		{"v1", strings.Repeat("1", 40), "fetching the history"},
	} {
		_, err := between(c.from, c.to)
		tasktest.ErrorContains(t, err, c.want)
	}
}

func TestTheRepositoryOfTwoBuilds(t *testing.T) {
	t.Parallel()
	const url, other = "https://git.invalid/operator", "https://git.invalid/other"
	for _, c := range []struct{ from, to, refusal string }{
		{from: url, to: url},
		{from: url + ".git", to: url + "/"},
		{from: url},
		{to: url},
		{refusal: "the repository is not known"},
		{from: strings.Replace(other, "://", "://user:secret@", 1), to: url, refusal: "different repositories, " + other},
	} {
		got, err := changelog.RepositoryOf(nightly.Source{Repository: c.from}, nightly.Source{Repository: c.to})
		if c.refusal != "" {
			tasktest.ErrorContains(t, err, c.refusal)
			tasktest.Equal(t, errors.Is(err, changelog.ErrRepository), true)
		} else {
			tasktest.NoError(t, err)
			tasktest.Equal(t, gitsource.Canonical(got), url)
		}
	}
}
