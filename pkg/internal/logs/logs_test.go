package logs_test

import (
	"os"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/logs"
)

func Example() {
	logs.OrDiscard(nil).Info("dropped")
	format := &logrus.TextFormatter{DisableTimestamp: true}
	logs.OrDiscard(&logrus.Logger{Out: os.Stdout, Formatter: format, Level: logrus.InfoLevel}).Info("kept")
	// Output: level=info msg=kept
}
