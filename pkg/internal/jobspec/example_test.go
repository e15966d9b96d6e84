package jobspec_test

import (
	"fmt"
	"os"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/jobspec"
)

func ExampleRequired() {
	fmt.Println(jobspec.Required{"Registry": false, "Name": true, "Hub": false}.Check("rollout.Job"))
	fmt.Println(jobspec.Required{"Name": true}.Check("rollout.Job"))
	// Output:
	// rollout.Job lacks required fields: Hub, Registry
	// <nil>
}

func ExampleLogger() {
	jobspec.Logger(nil).Info("dropped")
	format := &logrus.TextFormatter{DisableTimestamp: true}
	jobspec.Logger(&logrus.Logger{Out: os.Stdout, Formatter: format, Level: logrus.InfoLevel}).Info("kept")
	// Output: level=info msg=kept
}
