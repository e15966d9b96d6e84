package rollout

import (
	"fmt"
)

// Evidence is one kind of thing that a look at a cluster can find. docs/judging.md has the same table as rules.
type evidence int

const (
	operatorWell evidence = iota
	outage
	notInstalled
	pullFailing
	pullRefused
	jobFailed
	jobsKeepFailing
	notWorking
	crashing
	pastDeadline
	tenantsWell
	tenantDegraded
	tenantStaysDegraded
	tenantUnwell
	tenantHurt
	nodesReplaced
)

// An effect is what evidence does to a rollout.
type effect int

const (
	// passes lets the cluster go on.
	passes effect = iota
	// holds keeps the cluster back while it lasts.
	holds
	// givesUp ends the rollout as an outage does: nothing is known to be wrong.
	givesUp
	// stops ends the rollout for a person to look, and undoes nothing.
	stops
	// blames ends the rollout, and undoes it if that was asked for.
	blames
)

// A rule says what evidence does when it is first seen, and when it has lasted until the timeout.
type rule struct {
	atOnce, atTimeout effect
	// ofTenants is set for evidence that is looked for only once the operator has settled. If that ends the rollout, it
	// is recorded on the hub as harm.
	ofTenants bool
}

var rules = map[evidence]rule{
	operatorWell:    {atOnce: passes, atTimeout: givesUp},
	outage:          {atOnce: holds, atTimeout: givesUp},
	notInstalled:    {atOnce: holds, atTimeout: givesUp},
	pullFailing:     {atOnce: holds, atTimeout: givesUp},
	pullRefused:     {atOnce: stops},
	jobFailed:       {atOnce: holds, atTimeout: stops},
	jobsKeepFailing: {atOnce: blames},
	notWorking:      {atOnce: holds, atTimeout: stops},
	crashing:        {atOnce: holds, atTimeout: blames},
	pastDeadline:    {atOnce: blames},

	tenantsWell:         {ofTenants: true, atOnce: passes},
	tenantDegraded:      {ofTenants: true, atOnce: holds, atTimeout: stops},
	tenantStaysDegraded: {ofTenants: true, atOnce: stops},
	tenantUnwell:        {ofTenants: true, atOnce: holds, atTimeout: stops},
	tenantHurt:          {ofTenants: true, atOnce: blames},
	nodesReplaced:       {ofTenants: true, atOnce: stops},
}

// A finding is evidence, with the words for it: what is waited for, or what has gone wrong.
type finding struct {
	evidence evidence
	text     string
}

func found(kind evidence, format string, args ...any) finding {
	return finding{kind, fmt.Sprintf(format, args...)}
}

func (f finding) effect() effect { return rules[f.evidence].atOnce }
