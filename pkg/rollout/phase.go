package rollout

import (
	"cmp"
	"fmt"
	"time"
)

// A phase is where a cluster is between the request and being verified.
type phase int

const (
	// installing waits for the operator to run the image.
	installing phase = iota
	// settling waits for it to stay so for the settling time.
	settling
	// settled waits for the tenants.
	settled
	verified
	// These are the three ways to fail.
	givenUp
	stopped
	blamed
)

// A cluster whose operator has had to be verified anew this often will not get through its soak.
const maxRelapses = 3

// A verification is a cluster's phase, and all else that decides its next one.
type verification struct {
	phase phase
	// The operator has been well since steadySince, and has been installed in the same way.
	steadySince time.Time
	installed   install
	// wasVerified is set from when the cluster is verified until its operator is seen not to be well.
	wasVerified bool
	relapses    int
	// soakOver is set once the cluster has soaked. A later failure may have any cause, so the image is not blamed.
	soakOver bool
	// heldSince is when the cluster was first seen not to be verified, and zero while it is.
	heldSince time.Time
	// last is the finding that holds the cluster back, or has failed it.
	last finding
}

// An install is what matters of the operator's Deployment, apart from its image and its health.
type install struct {
	generation   int64
	cpoOverrides bool
}

// An observation is one look at a cluster.
type observation struct {
	finding
	at        time.Time
	installed install
	// timedOut is set, with no finding, once the wait is over.
	timedOut bool
}

// next returns the verification after one more observation. Nothing else changes a phase.
func (s verification) next(seen observation, settle time.Duration) verification {
	if seen.timedOut {
		return s.fail(rules[s.last.evidence].atTimeout)
	}
	s.last, s.heldSince = seen.finding, cmp.Or(s.heldSince, seen.at)
	switch effect := seen.effect(); {
	case effect > holds:
		return s.fail(effect)
	case seen.evidence == tenantsWell:
		s.phase, s.wasVerified, s.heldSince = verified, true, time.Time{}
	case rules[seen.evidence].ofTenants:
		s.phase = settled
	case seen.evidence == operatorWell:
		return s.steady(seen, settle)
	case seen.evidence == outage:
		s.phase, s.steadySince = installing, time.Time{}
	default:
		return s.relapse()
	}
	return s
}

func (s verification) fail(how effect) verification {
	switch {
	case how == givesUp:
		s.phase = givenUp
	case how == blames && !s.soakOver:
		s.phase = blamed
	default:
		s.phase = stopped
	}
	return s
}

func (s verification) hasFailed() bool { return s.phase >= givenUp }

// steady begins the settling time anew if the Deployment has been edited, as the agent does after its job.
func (s verification) steady(seen observation, settle time.Duration) verification {
	if s.steadySince.IsZero() || s.installed != seen.installed {
		s.steadySince, s.installed = seen.at, seen.installed
	}
	s.phase = settled
	if !s.wasVerified && seen.at.Sub(s.steadySince) < settle {
		s.phase, s.last.text = settling, fmt.Sprintf("the operator to stay rolled out for %s", settle)
	}
	return s
}

func (s verification) relapse() verification {
	s.phase, s.steadySince = installing, time.Time{}
	if !s.wasVerified {
		return s
	}
	s.wasVerified = false
	if s.relapses++; s.relapses < maxRelapses {
		return s
	}
	s.last.text = fmt.Sprintf("it was verified %d times and did not stay so; the last wait was for %s",
		s.relapses, s.last.text)
	return s.fail(rules[s.last.evidence].atTimeout)
}

// isStillVerified reports whether the last look saw an operator that has stayed verified.
func (s verification) isStillVerified() bool { return s.wasVerified && s.phase >= settled }
