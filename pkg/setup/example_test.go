package setup_test

import (
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/pkg/setup"
)

func Example() {
	text, _ := setup.CIAccount("tagger", "widget", "gadget")
	fmt.Println(strings.Count(string(text), "\nkind: RoleBinding"), "bindings")
	// Output: 2 bindings
}
