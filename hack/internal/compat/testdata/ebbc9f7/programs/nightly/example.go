package example

import (
	"fmt"
	"time"

	"github.com/nightshift/nightshift/pkg/nightly"
)

func main() {
	for _, version := range []string{"v0.1.86-148-g0bb9d28005", "0.0.1"} {
		name, _ := nightly.New(version, time.Date(2026, time.October, 2, 17, 45, 0, 0, time.UTC))
		fmt.Println(name)
	}
}
