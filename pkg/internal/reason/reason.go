// Package reason gives a failure a name that is recorded beside its text, so that no reader decides by the wording.
package reason

import (
	"errors"
	"fmt"

	"github.com/nightshift/nightshift/pkg/network"
)

// Code says why a task failed. Codes are stored on Releases, so one keeps its meaning for good.
type Code string

// The reasons of a rollout that call for a remedy of their own.
const (
	// Harm says that a cluster's tenants were hurt, and that no rollout goes on until that is acknowledged.
	Harm Code = "harm"
	// HarmUndone is Harm by an image that has also been backed out.
	HarmUndone Code = "harm-undone"
	// BackedOut says that the image was undone, by this rollout or before it.
	BackedOut Code = "backed-out"
	// Held says that every cluster of a wave keeps a hotfix or a newer nightly.
	Held Code = "held"
	// TenantsUnchecked says that the tenants may not be listed, or say nothing of the image.
	TenantsUnchecked Code = "tenants-unchecked"
	// NotHyperShift says that the image is some other program.
	NotHyperShift Code = "not-hypershift"
	// NoLongerAccepted, Overwritten and Cleared say that a person has stepped in during the rollout.
	NoLongerAccepted Code = "no-longer-accepted"
	Overwritten      Code = "overwritten"
	Cleared          Code = "cleared"
	// RolloutStopped is every other end of a rollout that has failed.
	RolloutStopped Code = "rollout-stopped"
)

// Reason is a Code, and the name of the object that it is about, if any.
type Reason struct {
	Code    Code   `json:"reason,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// Error is an error that has a Reason.
type Error interface {
	error
	Reason() Reason
}

// Of returns the outermost reason of an error, or else its default, or else the zero value. An outage has no default.
func Of(err error) Reason {
	if found, ok := errors.AsType[Error](err); ok {
		return found.Reason()
	}
	if found, ok := errors.AsType[*defaulted](err); ok && !errors.Is(err, network.ErrUnavailable) {
		return found.reason
	}
	return Reason{}
}

// New returns a sentinel error.
func New(code Code, text string) error { return With(errors.New(text), Reason{Code: code}) }

// Errorf is About for a new error.
func (c Code) Errorf(subject, format string, args ...any) error {
	return c.About(subject, fmt.Errorf(format, args...))
}

// About gives an error this code, and a subject that may be "". It leaves nil as it is, and an error that has a reason
// other than a default. So it does an outage, since a check that met one has refused nothing.
func (c Code) About(subject string, err error) error {
	if _, has := errors.AsType[Error](err); err == nil || has || errors.Is(err, network.ErrUnavailable) {
		return err
	}
	return With(err, Reason{Code: c, Subject: subject})
}

// Default is About for code that knows what went wrong, but not what that means for the task. A caller that does know
// overrides it: an image that a registry does not have is NotFound, unless a check calls it a BadImage.
func (c Code) Default(subject string, err error) error {
	if err == nil || Of(err).Code != "" || errors.Is(err, network.ErrUnavailable) {
		return err
	}
	return &defaulted{err, Reason{Code: c, Subject: subject}}
}

// Sentinel returns a sentinel error that has this code as its default.
func (c Code) Sentinel(text string) error { return c.Default("", errors.New(text)) }

// With gives an error a reason, which hides any that it had.
func With(err error, r Reason) error { return &explained{err, r} }

type explained struct {
	error
	reason Reason
}

func (e *explained) Reason() Reason { return e.reason }
func (e *explained) Unwrap() error  { return e.error }

type defaulted struct {
	error
	reason Reason
}

func (d *defaulted) Unwrap() error { return d.error }
