package example

import (
	"context"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

func main() {
	s := sandbox.Start(os.TempDir())
	defer s.Close()
	s.Konflux.PutYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: team, name: greeting},
  data: {text: hello}}`)
	client := s.Konflux.Client(sandbox.AdminToken, network.Policy{})

	configMaps := kube.Resource[corev1.ConfigMap]{Version: "v1", Resource: "configmaps"}
	found, err := configMaps.Get(context.Background(), client, kube.Ref{Namespace: "team", Name: "greeting"})
	fmt.Println(found.Data["text"], err)
}
