package example

import (
	"context"
	"fmt"
	"log"

	"github.com/nightshift/nightshift/pkg/cpo"
)

func main() {
	report, err := cpo.Checker{}.Check(context.Background(), []byte("platforms:\n  AWS: {}\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Verdict(), report.Findings[0].Text("overrides.yaml"))
}
