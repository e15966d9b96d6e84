package imagestream_test

import (
	"testing"

	imagev1 "github.com/openshift/api/image/v1"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func (f *fixture) wantNoTrace() {
	f.t.Helper()
	f.get() // A read is when the sandbox imports.
	stream := f.Streams.Get(ref)
	tasktest.Equal(f.t, len(stream.Spec.Tags)+len(stream.Status.Tags), 0)
}

func TestDelete(t *testing.T) {
	f := newFixture(t)
	tasktest.NoError(t, f.create("t"))
	seen := *f.get().Find("t")
	tasktest.NoError(t, imagestream.Delete(t.Context(), f.cluster.DryRun(), ref, seen))
	tasktest.Equal(t, len(f.get().Tags), 1)
	for range 2 {
		tasktest.NoError(t, imagestream.Delete(t.Context(), f.cluster, ref, seen))
		f.wantNoTrace()
	}
}

func TestTheServerIgnoresThePreconditionsOfADelete(t *testing.T) {
	f := newFixture(t)
	tasktest.NoError(t, f.create("t"))
	tags := kube.Resource[imagev1.ImageStreamTag]{Group: imagev1.GroupName, Version: "v1", Resource: "imagestreamtags"}
	tag := kube.Ref{Namespace: ref.Namespace, Name: ref.Name + ":t"}
	tasktest.NoError(t, tags.Delete(t.Context(), f.cluster, tag, "another-uid"))
	f.wantNoTrace()
	expect.Reason(t, tags.DeleteByName(t.Context(), f.cluster, tag), reason.NotFound)
	expect.Reason(t, tags.DeleteByName(t.Context(), f.cluster, ref), reason.RequestFailed, "<name>:<tag>")
	tasktest.ErrorContains(t, tags.DeleteByName(t.Context(), f.cluster, kube.Ref{Namespace: "team"}), "no name")
}

func TestOcDeletesATagOfTheSandbox(t *testing.T) {
	oc := tasktest.Witness(t, "oc")
	f := newFixture(t)
	tasktest.NoError(t, f.create("t"))
	env := []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + f.WriteFile("ci", f.CI.Kubeconfig(sandbox.AdminToken))}
	tasktest.Contains(t, tasktest.Command(t, env, oc, "tag", "-d", ref.String()+":t"), "Deleted tag")
	f.wantNoTrace()
}
