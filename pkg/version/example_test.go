package version_test

import (
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/pkg/version"
)

func Example() {
	number, sources, _ := strings.Cut(version.String(), "+")
	fmt.Println(number == version.Release, sources != "")
	// Output: true true
}
