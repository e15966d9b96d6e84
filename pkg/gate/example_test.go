package gate_test

import (
	"fmt"
	"log"

	"github.com/nightshift/nightshift/pkg/gate"
)

func Example() {
	findings, err := gate.Linter{}.Lint([]byte(`{"name": "hypershift", "as": "Stable", "expires": "28d"}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range findings {
		fmt.Println(finding)
	}
	// Output:
	// error run-time: expires: "28d" is not a Go duration, which has no days: write 672h for 28
	// warning trap: verify: no job blocks, so every tag is Accepted even if all its jobs fail
}
