package rollout

import (
	"errors"
	"fmt"

	"github.com/nightshift/nightshift/pkg/internal/reason"
)

// The refusals and failures that a caller may want to tell apart.
var (
	// ErrBadImage matches a failure that is the image's fault, unlike an outage or an agent that is down.
	ErrBadImage = errors.New("the image is at fault")
	// ErrBackedOut matches the refusal of an image whose rollout was undone. Options.Force lifts it.
	ErrBackedOut = reason.New(reason.BackedOut, "was backed out of this cluster")
	// ErrUnacknowledged matches the refusal of any rollout while the hub has a record of harm. Acknowledge lifts it.
	ErrUnacknowledged = errors.New("no rollout goes on until a person has acknowledged that")
	// ErrSuperseded matches a rollout that changed nothing, as its first wave has been given a newer nightly.
	ErrSuperseded = reason.New("superseded", "a newer nightly has been rolled out")
	// ErrHeld matches a rollout that stopped at a wave of which every cluster has a Hold.
	ErrHeld = reason.New(reason.Held, "every cluster is held")
	// ErrUnverified matches a cluster that was changed and cannot be reached. After its wave, the next does not start.
	ErrUnverified = reason.New("unverified", string(Requested))
	// ErrUnverifiable matches the refusal to begin if a cluster could not be verified. Options.AllowUnverified lifts it.
	ErrUnverifiable = reason.New("unverifiable", "the rollout could not be verified")
	// ErrUnreachable is ErrUnverifiable when a cluster has no client, rather than too few rights.
	ErrUnreachable = fmt.Errorf("%w", ErrUnverifiable)
	// errNotHyperShift matches the refusal of an image that is some other program.
	errNotHyperShift = reason.New(reason.NotHyperShift, "is not HyperShift's operator")
	// ErrTenantsUnchecked matches tenants that may not be listed, and a wave whose tenants say nothing of the image.
	// Options.AllowUncheckedTenants lifts it.
	ErrTenantsUnchecked = reason.New(reason.TenantsUnchecked, "the tenants cannot be checked")
	// ErrReplacesNodes matches the refusal to go back from an image that has replaced nodes. Undo.Confirm lifts it.
	ErrReplacesNodes = errors.New("the image has replaced its nodes, and going back would do so again")
	// ErrOverwritten matches the failure of a cluster whose override was changed while it was being watched.
	ErrOverwritten = reason.New(reason.Overwritten, "someone else changed the override")
	// ErrRolloutsDiffer matches the refusal to undo several rollouts at once. Undo.Image chooses one.
	ErrRolloutsDiffer = errors.New("the clusters' last rollouts differ")
	// ErrNotOurs matches the refusal to clear an override that no rollout set. Clear.Force lifts it.
	ErrNotOurs = errors.New("was not set by a rollout")
)

// An imageFault matches ErrBadImage, and keeps its own message.
type imageFault struct{ error }

func (f imageFault) Unwrap() error        { return f.error }
func (f imageFault) Is(target error) bool { return target == ErrBadImage }

func (imageFault) Reason() reason.Reason { return reason.Reason{Code: reason.BadImage} }

// A skip is the reason to leave one cluster as it is, and go on to the next.
type skip string

func (s skip) Error() string { return string(s) }

func isSkip(err error) bool {
	_, is := errors.AsType[skip](err)
	return is
}
