// Package logs keeps the library silent unless it is given a logger.
package logs

import (
	"io"

	"github.com/sirupsen/logrus"
)

// OrDiscard returns log, or a logger that drops everything if log is nil.
func OrDiscard(log logrus.FieldLogger) logrus.FieldLogger {
	if log != nil {
		return log
	}
	return &logrus.Logger{Out: io.Discard, Formatter: new(logrus.TextFormatter), Level: logrus.PanicLevel}
}
