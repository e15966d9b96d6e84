package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A history is a repository that is shaped like one on GitHub.
type history struct {
	*sandbox.Repository
	// merges are the commits of the main line, newest first. The newest is of the pull request lastPull.
	merges   []string
	lastPull int
}

// newHistory makes up pull requests of one to three commits, the last of them just now. One in a hundred is a revert,
// one in twenty was open for long, and every fiftieth gets a git tag. A commit is as long as a signed one.
func newHistory(b *testing.B, length int, overrides string) *history {
	dice := rand.New(rand.NewPCG(uint64(length), 0))
	commits := []sandbox.Commit{{Tags: []string{"v0.1.0"}, Files: map[string]string{sandbox.OverridesPath: overrides}}}
	mainLine := []int{0}
	for pull := 1; len(commits) < length; pull++ {
		title, body := titleOf(pull), ""
		if reverted := pull - 1 - dice.IntN(300); dice.IntN(100) == 0 && reverted > 0 {
			title, body = fmt.Sprintf("Revert %q", titleOf(reverted)), fmt.Sprintf("Reverts team/repository#%d\n", reverted)
		}
		tip := mainLine[pull-1]
		parent := tip
		if dice.IntN(20) == 0 {
			parent = mainLine[max(pull-1-dice.IntN(200), 0)]
		}
		for range 1 + dice.IntN(3) {
			commits = append(commits, sandbox.Commit{Parents: []int{parent}, Message: title + "\n\n" + body + prose(dice)})
			parent = len(commits) - 1
		}
		merge := sandbox.Commit{
			Parents: []int{tip, parent},
			Message: fmt.Sprintf("Merge pull request #%d from someone/branch\n\n%s\n\n%s", pull, title, prose(dice)),
		}
		if pull%50 == 0 {
			merge.Tags = []string{fmt.Sprint("v0.1.", pull/50)}
		}
		mainLine, commits = append(mainLine, len(commits)), append(commits, merge)
	}
	for i := range commits {
		commits[i].Time = time.Now().Add(time.Duration(i-len(commits)) * 20 * time.Minute)
	}
	h := &history{Repository: tasktest.Must(sandbox.NewRepository(b.TempDir(), commits...)), lastPull: len(mainLine) - 1}
	for _, merged := range tasktest.Must(filepath.Glob(h.Dir + "/refs/heads/side-*")) {
		tasktest.NoError(b, os.Remove(merged))
	}
	tasktest.Must(h.Git("repack", "-adbq")) // as a forge keeps it
	tasktest.Must(h.Git("pack-refs", "--all"))
	for _, position := range slices.Backward(mainLine) {
		h.merges = append(h.merges, h.Commits[position])
	}
	return h
}

func titleOf(pull int) string {
	return fmt.Sprintf("TEAM-%d: reconcile the pools of cluster %[1]d", pull)
}

var vocabulary = strings.Fields(`the a of to when so that operator pool node cluster control plane release image
condition status secret certificate controller retry deletes creates waits fails because before after each every`)

func prose(dice *rand.Rand) string {
	var text strings.Builder
	for range 20 + dice.IntN(160) {
		text.WriteString(vocabulary[dice.IntN(len(vocabulary))] + " ")
	}
	return fmt.Sprintf("%s\n\nChange-Id: I%x%x\n", &text, dice.Uint64(), dice.Uint64())
}
