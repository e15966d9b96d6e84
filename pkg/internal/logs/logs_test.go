package logs_test

import (
	"os"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/logs"
)

func Example() {
	logs.OrDiscard(nil).Info("dropped")
	logs.OrDiscard(&logrus.Logger{Out: os.Stdout, Formatter: &logrus.TextFormatter{DisableTimestamp: true}, Level: logrus.InfoLevel}).Info("kept")
	// Output: level=info msg=kept
}
