package withdraw_test

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func (f *fixture) isKept(tag string) bool {
	found := tasktest.Must(imagestream.Get(f.t.Context(), f.job.Source.CI, sandbox.SampleStream))
	_, kept := found.Find(tag).Annotations["release.openshift.io/keep"]
	return kept
}

func TestOneTagOfAWithdrawnImageIsKept(t *testing.T) {
	f := newFixture(t)
	sameImage, flaked := f.adopt(4, "bad", sandbox.JobsPassed), f.adopt(3, "flaked", sandbox.JobsFailed)
	tasktest.Contains(t, f.run().NotKept, "forbidden")
	tasktest.Equal(t, f.nightly().Withdrawn(), true)

	f.CI.Grant(token, sandbox.Rule("get,patch", "image.openshift.io", "imagestreams,imagestreamtags"),
		sandbox.Rule("get,list,patch", "release.openshift.io", "releasepayloads"))
	f.job.DryRun = true
	f.run()
	tasktest.Equal(t, f.isKept(f.job.Tag), false)

	f.job.DryRun = false
	for range 2 {
		tasktest.Equal(t, f.run().NotKept, "")
		tasktest.Equal(t, []bool{f.isKept(f.job.Tag), f.isKept(sameImage), f.isKept(flaked)}, []bool{true, false, false})
	}
}
