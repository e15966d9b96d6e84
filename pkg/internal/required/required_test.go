package required_test

import (
	"fmt"

	"github.com/nightshift/nightshift/pkg/internal/required"
)

func Example() {
	fmt.Println(required.Fields{"Registry": false, "Name": true, "Hub": false}.Check("rollout.Job"))
	fmt.Println(required.Fields{"Name": true}.Check("rollout.Job"))
	// Output:
	// rollout.Job lacks required fields: Hub, Registry
	// <nil>
}
