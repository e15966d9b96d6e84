package poll

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sirupsen/logrus"
)

// Await is Pace.Await at the usual pace.
func Await(
	ctx context.Context, log logrus.FieldLogger, timeout time.Duration,
	look func(context.Context) (waitingFor string, err error),
) error {
	return Pace{}.Await(ctx, log, timeout, look)
}

// Await calls look until it returns nothing to wait for, and logs each new thing that it does return. It goes on
// through an outage, since operators that restart can take the API with them.
func (p Pace) Await(
	ctx context.Context, log logrus.FieldLogger, timeout time.Duration,
	look func(context.Context) (waitingFor string, err error),
) error {
	last := "an answer"
	err := p.Until(ctx, timeout, func(ctx context.Context) (bool, error) {
		waitingFor, err := look(ctx)
		if err != nil {
			return false, err
		}
		if waitingFor != "" && waitingFor != last {
			log.Infof("Waiting for %s", waitingFor)
			last = waitingFor
		}
		return waitingFor == "", nil
	})
	if errors.Is(err, ErrTimeout) {
		return fmt.Errorf("%w, still waiting for %s", err, last)
	}
	return err
}
