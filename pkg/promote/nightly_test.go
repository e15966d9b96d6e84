package promote_test

import (
	"errors"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
	"github.com/nightshift/nightshift/pkg/stream"
)

// nightlyOf asks for the nightly of a Release that names tag, which may be "", and whose Snapshot has the components.
func (f *fixture) nightlyOf(tag string, components ...snapshot.Component) (string, error) {
	release := &konflux.Release{}
	release.Annotations = map[string]string{"release.openshift.io/releaseTag": tag}
	n, err := promote.NightlyOf(release, components, tasktest.Must(f.job.Source.Read(f.t.Context())))
	if err != nil {
		return "", err
	}
	return n.Tag, nil
}

func operator(n added) snapshot.Component {
	return snapshot.Component{Name: "operator", ContainerImage: n.image}
}

func TestNightlyOf(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	oldRejected, accepted := f.add(build{hoursAgo: 4, rejected: true}), f.add(build{hoursAgo: 3})
	newest, rejected := f.add(build{hoursAgo: 2}), f.add(build{hoursAgo: 1, rejected: true})

	tasktest.Equal(t, tasktest.Must(f.nightlyOf(accepted.tag, operator(accepted), operator(newest))), accepted.tag)
	tasktest.Equal(t, tasktest.Must(f.nightlyOf("", operator(accepted), operator(rejected))), accepted.tag)

	_, err := f.nightlyOf(rejected.tag, operator(rejected))
	expect.Is(t, err, stream.ErrRejected, rejected.tag)
	_, err = f.nightlyOf("", operator(oldRejected), operator(rejected))
	expect.Is(t, err, stream.ErrRejected, rejected.tag)
	_, err = f.nightlyOf(accepted.tag, operator(rejected))
	tasktest.Equal(t, errors.Is(err, promote.ErrNotTested), true)
	_, err = f.nightlyOf("")
	expect.Reason(t, err, reason.NotTested)

	f.job.Source.Imagestream.Name = sandbox.SampleStream.Name + "-mistyped"
	_, err = f.nightlyOf(accepted.tag, operator(accepted))
	expect.Is(t, err, stream.ErrNoImagestream)
}

func TestNightlyOfASnapshotWithTwoComponents(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	n, cli := f.add(build{hoursAgo: 2}), f.add(build{hoursAgo: 1, component: "cli"})
	both := []snapshot.Component{operator(n), {Name: "cli", ContainerImage: cli.image}}
	_, err := f.nightlyOf("", both...)
	expect.Is(t, err, stream.ErrWhichComponent)

	f.job.Source.Component = "operator"
	tasktest.Equal(t, tasktest.Must(f.nightlyOf("", both...)), n.tag)
	_, err = f.nightlyOf(cli.tag, both...)
	expect.Is(t, err, stream.ErrOtherComponent, "operator")
}

func TestAReleasesTagCountsOnlyInItsOwnStream(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	rejected := f.add(build{hoursAgo: 2, rejected: true})
	accepted := f.addAgain(rejected, 1)
	nightlies, components := tasktest.Must(f.job.Source.Read(t.Context())), []snapshot.Component{operator(accepted)}
	release := &konflux.Release{}
	release.Annotations = map[string]string{"release.openshift.io/releaseTag": rejected.tag}

	release.Annotations["release.openshift.io/source"] = sandbox.SampleStream.String()
	_, err := promote.NightlyOf(release, components, nightlies)
	expect.Is(t, err, stream.ErrRejected, rejected.tag)

	release.Annotations["release.openshift.io/source"] = cliStream.String()
	tasktest.Equal(t, tasktest.Must(promote.NightlyOf(release, components, nightlies)).Tag, accepted.tag)
}
