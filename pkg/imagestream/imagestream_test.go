package imagestream_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var image = "registry.example.com/operator@sha256:" + strings.Repeat("ab", 32)

func Example() {
	s := sandbox.Start(os.TempDir())
	defer s.Close()
	ctx, cluster := context.Background(), s.CI.Client(sandbox.AdminToken, network.Policy{})

	ref, _ := imagestream.ParseRef("team/nightly")
	tag := imagestream.Tag{Name: "v1", Image: image}
	fmt.Println(imagestream.Create(ctx, cluster, ref, tag))
	fmt.Println("taken:", apierrors.IsAlreadyExists(imagestream.Create(ctx, cluster, ref, tag)))
	// Output:
	// <nil>
	// taken: true
}

func TestStoresWhatOcWould(t *testing.T) {
	oc := tasktest.Witness(t, "oc")
	s := tasktest.RealisticSandbox(t)
	env := []string{"KUBECONFIG=" + s.WriteFile("kubeconfig", s.CI.Kubeconfig(sandbox.AdminToken))}
	for _, reference := range []bool{false, true} {
		theirs, ours := kube.Ref{Namespace: "oc", Name: fmt.Sprint(reference)}, kube.Ref{Namespace: "ours", Name: fmt.Sprint(reference)}
		tasktest.Command(t, env, oc, "tag", "--source=docker", "--reference-policy=source", "--import-mode=PreserveOriginal",
			fmt.Sprint("--reference=", reference), image, theirs.String()+":t1")
		tag := imagestream.Tag{Name: "t1", Image: image, Reference: reference}
		tasktest.NoError(t, imagestream.Create(t.Context(), s.CI.Client(sandbox.AdminToken, tasktest.Quick), ours, tag))
		tasktest.Equal(t, s.Streams.Get(ours).Spec, s.Streams.Get(theirs).Spec)
	}
}
