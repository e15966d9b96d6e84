package setup_test

import (
	"fmt"

	"github.com/nightshift/nightshift/pkg/setup"
	"github.com/nightshift/nightshift/tasks"
)

func Example() {
	config, err := setup.Parse([]byte(`
format: 1
namespace: widget-tenant
application: widget
components:
  - name: widget
    stream: widget/nightly
    image: registry.example.com/widget-tenant/widget
    repository: https://example.com/widget
    refs: [main]
`))
	if err != nil {
		fmt.Println(err)
		return
	}
	files, _ := setup.Renderer{Config: config, Task: tasks.Read}.Render()
	for _, object := range setup.Objects(files, setup.Konflux) {
		fmt.Println(object.GetKind(), object.GetName())
	}
	// Output:
	// ReleasePlanAdmission widget-nightly
	// ReleasePlan widget-nightly
	// EnterpriseContractPolicy widget-nightly
	// CronJob prune-nightlies
}
