package stream_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

// forked is a stream of a repository with three commits, and of a fork whose default branch has one more.
type forked struct {
	fixture
	merged []nightly.Source
	ofFork nightly.Source
	age    time.Duration
}

func newForked(t *testing.T) *forked {
	f := &forked{fixture: newFixture(t), age: 24 * time.Hour}
	home := tasktest.Must(sandbox.NewRepository(t.TempDir(), make([]sandbox.Commit, 3)...))
	fork := tasktest.Must(sandbox.NewRepository(t.TempDir(), make([]sandbox.Commit, 4)...))
	url := f.Git.Serve("home", home.Dir, sandbox.GitOptions{})
	for _, commit := range home.Commits {
		f.merged = append(f.merged, nightly.Source{Repository: url, Commit: commit})
	}
	f.ofFork = nightly.Source{Repository: f.Git.Serve("fork", fork.Dir, sandbox.GitOptions{}), Commit: fork.Tip()}
	return f
}

// addByHand adds an Accepted nightly that a person released. Its Snapshot has the name of its commit.
func (f *forked) addByHand(built nightly.Source) (tag, image string) {
	file := tasktest.Must(nightly.EncodeReferences("operator", "registry.invalid/operator:1", built, time.Now()))
	image = f.Registry.Push("operator", sandbox.Image{Layers: []map[string][]byte{{nightly.ReferencesPath: file}}})
	f.age -= time.Hour
	tag = nameAt(ago(f.age))
	origin := nightly.Origin{
		Component: "operator", Snapshot: built.Commit, Repository: built.Repository, Revision: built.Commit, Manual: true,
	}
	tasktest.NoError(f.t, imagestream.Create(f.t.Context(), f.source(cluster).CI, sandbox.SampleStream,
		imagestream.Tag{Name: tag, Image: image, Annotations: origin.Annotations()}))
	f.read(f.source(cluster)) // The import lands at the next read.
	f.Controller.Adopt(tag, ago(f.age), sandbox.JobsPassed)
	return tag, image
}

func (f *forked) ships(by way, tag string, check stream.MergeCheck) (*stream.Nightly, error) {
	check.Registry = tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
	return f.read(f.source(by)).Shippable(f.t.Context(), tag, check)
}

func TestWithoutAnAutomatedNightlyOnlyTheSnapshotOfAPushShips(t *testing.T) {
	t.Parallel()
	f := newForked(t)
	add := func(built nightly.Source, labels string) string {
		tag, image := f.addByHand(built)
		f.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Snapshot,
metadata: {namespace: tenant, name: %q, labels: {%s}}, spec: {components: [{name: operator, containerImage: %q}]}}`,
			built.Commit, labels, image))
		return tag
	}
	const pac = "pac.test.appstudio.openshift.io/"
	push := add(f.merged[2], pac+"event-type: push")
	pullRequest := add(f.ofFork, pac+"event-type: pull_request, "+pac+`pull-request: "7"`)
	check := stream.MergeCheck{
		Konflux: f.Konflux.Client(sandbox.AdminToken, patient), Snapshot: kube.Ref{Namespace: "tenant"},
	}
	expect.Is(t, errorOf(f.ships(cluster, pullRequest, stream.MergeCheck{})), stream.ErrNotMerged)
	expect.Is(t, errorOf(f.ships(cluster, pullRequest, check)), stream.ErrNotMerged)
	tasktest.Equal(t, tasktest.Must(f.ships(cluster, stream.Latest, check)).Tag, push)

	// The controller names no Snapshot, so the caller does.
	check.Snapshot.Name = f.merged[2].Commit
	tasktest.Must(f.ships(controllerAlone, push, check))
	expect.Is(t, errorOf(f.ships(controllerAlone, pullRequest, check)), stream.ErrNotMerged)
}

func TestWithTheControllerAloneTheOtherImagesNameTheRepository(t *testing.T) {
	t.Parallel()
	f := newForked(t)
	f.addByHand(f.ofFork)
	again, _ := f.addByHand(f.ofFork)
	expect.Is(t, errorOf(f.ships(controllerAlone, again, stream.MergeCheck{})), stream.ErrNotMerged, "may be of a fork")

	f.addByHand(f.merged[1])
	newestMerged, _ := f.addByHand(f.merged[2])
	newest, _ := f.addByHand(f.ofFork)
	expect.Is(t, errorOf(f.ships(controllerAlone, newest, stream.MergeCheck{})), stream.ErrNotMerged, "/home")
	tasktest.Equal(t, tasktest.Must(f.ships(controllerAlone, stream.Latest, stream.MergeCheck{})).Tag, newestMerged)
}
