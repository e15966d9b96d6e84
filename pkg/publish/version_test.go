package publish_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestCommitCountDigits(t *testing.T) {
	t.Parallel()
	for digits, count := range map[int]string{0: "5", 4: "0005", 10: "0000000005"} {
		t.Run(count, func(t *testing.T) {
			f := newFixture(t).keep(1)
			f.component("a").ReleaseVersion = ""
			f.job.Settings.CommitCountDigits = digits
			f.succeed()
			f.wantTags("0.1.86-" + count + "-g" + mainLine.Tip()[:10] + stamp)
		})
	}
}

func TestGitTagsThatGiveNoVersionArePassedOver(t *testing.T) {
	t.Parallel()
	// This gives a name by itself, but one that is too long once the count and the hash are added.
	nearlyTooLong := "v1.5.0-" + strings.Repeat("a", 25)
	useless := []string{"api/v0.2.0", "snapshot", "v1.5", "v1.5.0-RC1", "v1.5.0+build", nearlyTooLong}
	for name, c := range map[string]struct{ first, second, third []string }{
		"on the way":          {first: []string{"v1.4.0"}, second: useless},
		"on the commit":       {first: []string{"v1.4.0"}, third: useless[:5]},
		"beside the good tag": {first: []string{"api/v0.2.0", "v1.4.0"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).keep(1)
			f.component("a").ReleaseVersion = ""
			commits := []sandbox.Commit{{Tags: c.first}, {Tags: c.second}, {Tags: c.third}}
			tip := f.useHistory(commits...).Tip()
			f.succeed()
			f.wantTags("1.4.0-2-g" + tip[:10] + stamp)
		})
	}
	t.Run("no other tag", func(t *testing.T) {
		f := newFixture(t)
		f.component("c").ReleaseVersion = ""
		f.useHistory(sandbox.Commit{Tags: useless}, sandbox.Commit{})
		expect.Reason(t, f.run(), reason.BadVersion)
		f.wantTags()
	})
}

func TestRerunKeepsWhatGitSaid(t *testing.T) {
	f := newFixture(t)
	repository := f.useHistory(sandbox.Commit{Tags: []string{"v1.4.0"}}, sandbox.Commit{})
	described := "1.4.0-1-g" + repository.Tip()[:10] + stamp
	f.component("a").ReleaseVersion = ""
	f.component("c").ReleaseVersion = ""
	f.component("c").Destination = "other/stream"
	f.on(3, isWrite, status(http.StatusForbidden))
	expect.Reason(t, f.run(), reason.Forbidden, "published anyway", described)

	f.startAfter(time.Hour)
	tasktest.Must(repository.Git("tag", "v2.0.0", "main"))
	asked := f.takeGitDown()
	for range 2 {
		tasktest.Equal(t, tagNames(f.succeed()), []string{described, "0.0.2-0" + stamp, described})
		f.wantTags("0.0.2-0"+stamp, described)
	}
	tasktest.Equal(t, asked.Load(), 0)
}

func TestACommitThatIsGoneIsBlamedOnItsOwnComponent(t *testing.T) {
	f := newFixture(t)
	f.useHistory(sandbox.Commit{Tags: []string{"v1.4.0"}}, sandbox.Commit{})
	f.component("a").ReleaseVersion = ""
	f.component("c").ReleaseVersion = ""
	f.component("c").Source.Git.Revision = strings.Repeat("1", 40)
	err := f.run()
	tasktest.ErrorContains(t, err, "component c has no release-version", strings.Repeat("1", 40))
	f.wantTags()
}
