package kube

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// conflictBackoff allows for a controller that writes to the same object often. Of two writers one always wins, so it
// needs no jitter.
var conflictBackoff = wait.Backoff{Steps: 10, Duration: 5 * time.Millisecond}

// RetryOnConflict calls readAndWrite again if someone else changed or created the object between its read and its
// write. After ten tries it returns the last conflict.
func RetryOnConflict(readAndWrite func() error) (err error) {
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	// OnError takes a cancelled or expired context for the end of its own tries, and would return nil for it.
	_ = retry.OnError(conflictBackoff, lostRace, func() error {
		err = readAndWrite()
		return err
	})
	return err
}
