// Package rollout takes a HyperShift operator image to the clusters that ACM manages, in any of four ways:
//
//   - Override sets it in each cluster's ConfigMap on the hub, verifies it, and can undo it.
//   - Manifest and Addon edit the files from which ACM and its OCM addon are built.
//   - Bundle makes the next MCE bundle.
//   - Resubscription has OLM install ACM and MCE afresh from their catalogs.
//
// It has met only stand-ins for ACM and OLM.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/poll"
)

// The image's names in each place. They are matched exactly: hypershift_addon_operator is another image.
const (
	overrideKey = "hypershift-operator"
	operatorKey = "hypershift_operator"
	cliKey      = "hypershift_cli"
	mcePackage  = "multicluster-engine"
)

func operandVariable(key string) string { return "OPERAND_IMAGE_" + strings.ToUpper(key) }

// await calls look until it returns nothing to wait for, and logs each new thing that it does return. It goes on
// through an outage, since operators that restart can take the API with them.
func await(
	ctx context.Context, log logrus.FieldLogger, timeout time.Duration,
	look func(context.Context) (waitingFor string, err error),
) error {
	last := "an answer"
	err := poll.Until(ctx, timeout, func(ctx context.Context) (bool, error) {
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
	if errors.Is(err, poll.ErrTimeout) {
		return fmt.Errorf("%w, still waiting for %s", err, last)
	}
	return err
}
