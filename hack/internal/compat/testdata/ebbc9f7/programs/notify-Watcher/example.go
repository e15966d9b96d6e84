package example

import (
	"context"
	"fmt"
	"log"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/notify"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
)

func main() {
	konflux, err := kube.Kubeconfig{Context: "konflux"}.Connect(network.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	ci, err := kube.Kubeconfig{Context: "ci"}.Connect(network.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	images, err := registry.New(network.Policy{}, registry.Options{})
	if err != nil {
		log.Fatal(err)
	}
	webhook, err := notify.ReadHook("webhook-url.txt")
	if err != nil {
		log.Fatal(err)
	}
	watcher := notify.Watcher{
		Doctor: doctor.Doctor{
			Konflux: konflux, Namespace: "my-tenant",
			Source: stream.Source{CI: ci, Imagestream: kube.Ref{Namespace: "my-team", Name: "nightly"}},
		},
		State: kube.Ref{Namespace: "my-tenant", Name: "watch-stream"}, Webhook: webhook, Registry: images,
	}
	outcome, err := watcher.Run(context.Background())
	fmt.Println(outcome.Sent, err)
}
