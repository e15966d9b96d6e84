package order_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var noon = time.Date(2020, time.October, 2, 12, 0, 0, 0, time.UTC)

const month = 30 * 24 * time.Hour

func named(at time.Time) string { return nightly.Name{Version: "1.0.0-0", Time: at}.String() }

func adoptedAt(at time.Time) map[string]string {
	return map[string]string{"release.openshift.io/creationTimestamp": at.Format(time.RFC3339)}
}

func TestByTime(t *testing.T) {
	t.Parallel()
	var never time.Time
	second, hour := noon.Add(time.Second), noon.Add(time.Hour)
	nextMonth := time.Now().Add(month)
	for name, c := range map[string]struct{ earlier, later order.Build }{
		"arrival before the name": {order.Of(named(second), nil, second), order.Of(named(noon), nil, hour)},
		"arrival before adoption": {
			order.Of("b", adoptedAt(hour), noon), order.Of("a", adoptedAt(second), second),
		},
		"adoption before the name": {
			order.Of(named(second), adoptedAt(second), never), order.Of(named(noon), adoptedAt(hour), never),
		},
		"adoption breaks a tie": {
			order.Of(named(second), adoptedAt(second), second), order.Of(named(noon), adoptedAt(hour), second),
		},
		"one adoption breaks no tie": {
			order.Of(named(noon), adoptedAt(hour), second), order.Of(named(second), nil, second),
		},
		"the name's time breaks a tie": {order.Of("9"+named(noon), nil, hour), order.Of(named(second), nil, hour)},
		"the tag breaks the last tie":  {order.Of("a", nil, noon), order.Of("b", nil, noon)},
		"no time comes first":          {order.Of("b", nil, never), order.Of(named(noon), nil, never)},

		"a name a month ahead":         {order.Of(named(noon.Add(month)), nil, noon), order.Of(named(hour), nil, hour)},
		"such a name breaks no tie":    {order.Of(named(noon.Add(month)), nil, noon), order.Of(named(noon), nil, noon)},
		"such a name with no arrival":  {order.Of(named(nextMonth), nil, never), order.Of(named(noon), nil, never)},
		"a name ahead of its sighting": {order.ByName(named(hour), noon), order.ByName(named(noon), noon)},
		"a clock that is a bit fast":   {order.ByName(named(noon), noon), order.ByName(named(noon.Add(5*time.Minute)), noon)},
	} {
		if order.ByTime(c.earlier, c.later) >= 0 || order.ByTime(c.later, c.earlier) <= 0 {
			t.Errorf("%s: %+v does not come before %+v", name, c.earlier, c.later)
		}
	}
}

var errDown = errors.New("git is down")

func down(context.Context, string, string, ...string) (bool, error) { return false, errDown }

func TestOlder(t *testing.T) {
	t.Parallel()
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), []sandbox.Commit{{}, {}, {Parents: []int{0}}}...))
	parent, child, sibling := repository.Commits[0], repository.Commits[1], repository.Commits[2]
	url := tasktest.Sandbox(t).Git.Serve("team/operator", repository.Dir, sandbox.GitOptions{})
	build := func(commit string, hour time.Duration) order.Build {
		origin := nightly.Origin{Repository: url, Revision: commit}
		return order.Of("tag", origin.Annotations(), noon.Add(hour*time.Hour))
	}
	fork := build(child, 1)
	fork.Repository += "-fork"

	for name, c := range map[string]struct {
		a, b  order.Build
		older bool
		// asksGit is set if the commits could decide. Without git, the answer is then byTime.
		asksGit, byTime bool
	}{
		"an ancestor, built earlier":  {a: build(parent, 1), b: build(child, 2), older: true, asksGit: true, byTime: true},
		"an ancestor, built later":    {a: build(parent, 2), b: build(child, 1), older: true, asksGit: true},
		"a descendant, built earlier": {a: build(child, 1), b: build(parent, 2), asksGit: true, byTime: true},
		"a descendant, built later":   {a: build(child, 2), b: build(parent, 1), asksGit: true},
		"a branch, built earlier":     {a: build(sibling, 1), b: build(child, 2), older: true, asksGit: true, byTime: true},
		"a branch, built later":       {a: build(sibling, 2), b: build(child, 1), asksGit: true},
		"a branch, not yet tagged":    {a: order.Build{Repository: url, Commit: sibling}, b: build(child, 1), asksGit: true},
		"the same commit, earlier":    {a: build(child, 1), b: build(child, 2), older: true},
		"the same build":              {a: build(child, 1), b: build(child, 1)},
		"its own commit is not known": {a: build("", 1), b: build(child, 2), older: true},
		"the other's is not known":    {a: build(child, 2), b: build("", 1)},
		"another repository":          {a: build(parent, 2), b: fork},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			older, err := order.Older(t.Context(), gitsource.Client{}.Reaches, c.a, c.b)
			tasktest.NoError(t, err)
			tasktest.Equal(t, older, c.older)

			older, err = order.Older(t.Context(), down, c.a, c.b)
			tasktest.Equal(t, errors.Is(err, errDown), c.asksGit)
			if c.asksGit {
				tasktest.Equal(t, older, c.byTime)
			}
		})
	}
}
