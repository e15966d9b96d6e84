package example

import (
	"fmt"
	"log"

	"github.com/nightshift/nightshift/pkg/gate"
)

func main() {
	findings, err := gate.Linter{}.Lint([]byte(`{"name": "hypershift", "as": "Stable", "expires": "28d"}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range findings {
		fmt.Println(finding)
	}
}
