package publish_test

import (
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestARerunDoesNotUseADeletedNameAgain(t *testing.T) {
	f := newFixture(t).keep(2)
	first := f.succeed()
	f.job.Release.Status.Artifacts = first.Artifacts(false)
	admin := f.CI.Client(sandbox.AdminToken, tasktest.Quick)
	pruned := tasktest.Must(imagestream.Get(t.Context(), admin, sandbox.SampleStream)).Find(first.Tags[0].Name)
	tasktest.NoError(t, imagestream.Delete(t.Context(), admin, sandbox.SampleStream, *pruned))

	f.startAfter(time.Hour)
	second := f.succeed()
	tasktest.Contains(t, second.Tags[0].Name, start.Add(time.Hour).UTC().Format("2006-01-02-150405"))
	tasktest.Equal(t, second.Tags[1], first.Tags[1])
	f.startAfter(2 * time.Hour)
	tasktest.Equal(t, f.succeed(), second)
}

func TestAnotherReleaseOfTheSameSnapshotGetsNewTags(t *testing.T) {
	f := newFixture(t).keep(1)
	first := f.succeed().Tags[0]
	f.job.Release = newRelease("again")
	second := f.succeed().Tags[0]
	tasktest.Equal(t, second.Image, first.Image)
	f.wantTags(first.Name, second.Name)
}
