// Package jobspec checks and completes the fields that a caller has given a job.
package jobspec

import (
	"io"

	"github.com/sirupsen/logrus"
)

// Logger returns log, or a logger that drops everything if log is nil.
func Logger(log logrus.FieldLogger) logrus.FieldLogger {
	if log != nil {
		return log
	}
	return &logrus.Logger{Out: io.Discard, Formatter: new(logrus.TextFormatter), Level: logrus.PanicLevel}
}
