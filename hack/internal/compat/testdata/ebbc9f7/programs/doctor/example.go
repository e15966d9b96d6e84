package example

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

func main() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()
	if _, err := s.AddHistory(); err != nil {
		log.Panic(err)
	}
	s.Konflux.Patch("ReleasePlan", `metadata: {labels: {release.appstudio.openshift.io/auto-release: "false"}}`)

	d := doctor.Doctor{
		Konflux:   s.Konflux.Client(sandbox.AdminToken, network.Policy{}),
		Namespace: "crt-redhat-acm-tenant",
	}
	report, err := d.Examine(context.Background())
	if err != nil {
		log.Panic(err)
	}
	if link := report.First(doctor.Broken); link != nil {
		fmt.Printf("%s: %s\n", link.Name, link.Message)
	}
}
