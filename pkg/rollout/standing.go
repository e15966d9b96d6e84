package rollout

import (
	"cmp"
	"fmt"
	"time"
)

// A phase is where a cluster is on its way to being verified.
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

// A standing is a cluster's phase, and what it takes to leave that.
type standing struct {
	phase phase
	// The operator has been well since steadySince, and has been installed in the same way.
	steadySince time.Time
	installed   install
	// wasVerified is set from when the cluster is verified until its operator is seen not to be well.
	wasVerified bool
	relapses    int
	// late is set once the cluster's soak is over. What is found after that may have any cause, so it blames nothing.
	late bool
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

// A sight is one look at a cluster.
type sight struct {
	finding
	at        time.Time
	installed install
	// timedOut stands in place of a look, once the wait is over.
	timedOut bool
}

// next is the one way in which a cluster changes its phase.
func (s standing) next(seen sight, settle time.Duration) standing {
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

func (s standing) fail(how effect) standing {
	switch {
	case how == givesUp:
		s.phase = givenUp
	case how == blames && !s.late:
		s.phase = blamed
	default:
		s.phase = stopped
	}
	return s
}

func (s standing) hasFailed() bool { return s.phase >= givenUp }

// steady begins the settling time anew if the Deployment has been edited, as the agent does after its job.
func (s standing) steady(seen sight, settle time.Duration) standing {
	if s.steadySince.IsZero() || s.installed != seen.installed {
		s.steadySince, s.installed = seen.at, seen.installed
	}
	s.phase = settled
	if !s.wasVerified && seen.at.Sub(s.steadySince) < settle {
		s.phase, s.last.text = settling, fmt.Sprintf("the operator to stay rolled out for %s", settle)
	}
	return s
}

func (s standing) relapse() standing {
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

// isInSight reports whether the last look saw an operator that has stayed verified.
func (s standing) isInSight() bool { return s.wasVerified && s.phase >= settled }
