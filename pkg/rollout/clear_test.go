package rollout_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestClearComparesTheAgesOfTheTwoImages(t *testing.T) {
	const january, june = time.January, time.June
	// A commit is a position in the history. With -1 the image names none.
	type build struct {
		commit int
		month  time.Month
	}
	for name, c := range map[string]struct {
		override, own build
		warning       string
	}{
		"a later commit that was built earlier": {build{0, june}, build{1, january}, ""},
		"the same commit":                       {build{1, june}, build{1, january}, ""},
		"an older commit that was built later":  {build{1, january}, build{0, june}, "which lacks"},
		"built earlier":                         {build{-1, june}, build{1, january}, "image was built at 2026-01-01"},
		"built later":                           {build{1, january}, build{-1, june}, "may be of an older branch"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{}, sandbox.Commit{}))
			url := f.Sandbox.Git.Serve("team/operator", repository.Dir, sandbox.GitOptions{})
			push := func(b build) string {
				image := sandbox.Image{Created: time.Date(2026, b.month, 1, 0, 0, 0, 0, time.UTC)}
				if b.commit >= 0 {
					image.Labels = map[string]string{
						"org.opencontainers.image.source": url, "vcs-ref": repository.Commits[b.commit],
					}
				}
				return f.Sandbox.Registry.Push("team/operator", image)
			}
			f.agent.Default = push(c.own)
			f.agent.Install()
			f.catchUp()
			f.Override.Registry = tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
			override := tasktest.Must(rollout.Pin(t.Context(), f.Override.Registry, push(c.override), nil))
			f.mustApply(override)

			result := tasktest.Must(f.Clear(f.begin(), "mc-1"))[0]
			tasktest.Equal(t, result.State, rollout.Verified)
			tasktest.Equal(t, len(result.Warnings) == 0, c.warning == "")
			tasktest.Contains(t, strings.Join(result.Warnings, " "), c.warning)
		})
	}
}
