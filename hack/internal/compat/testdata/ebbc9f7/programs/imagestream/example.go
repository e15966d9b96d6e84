package example

import (
	"context"
	"fmt"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

func main() {
	s := sandbox.Start(os.TempDir())
	defer s.Close()
	ctx := context.Background()
	cluster := s.CI.Client(sandbox.AdminToken, network.Policy{})

	ref, _ := imagestream.ParseRef("team/nightly")
	tag := imagestream.Tag{Name: "v1", Image: s.Registry.Push("operator", sandbox.Image{})}
	fmt.Println(imagestream.Create(ctx, cluster, ref, tag))
	fmt.Println("taken:", apierrors.IsAlreadyExists(imagestream.Create(ctx, cluster, ref, tag)))
}
