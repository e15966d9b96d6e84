package cpo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/nightshift/nightshift/pkg/cpo"
)

func Example() {
	report, err := cpo.Checker{}.Check(context.Background(), []byte("platforms:\n  AWS: {}\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Verdict(), report.Findings[0].Text("overrides.yaml"))
	// Output: fail overrides.yaml:2: error unknown-key: the operator drops the key "platforms.AWS": write "aws"
}
