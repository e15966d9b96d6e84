package rollout

import (
	"slices"
	"testing"
	"time"
)

func TestNext(t *testing.T) {
	const settle = time.Minute
	start := time.Date(2026, 10, 2, 3, 0, 0, 0, time.UTC)
	see := func(kind evidence, second int) observation {
		return observation{finding: finding{evidence: kind}, at: start.Add(time.Duration(second) * time.Second)}
	}
	edited := see(operatorWell, 60)
	edited.installed.generation = 2
	timeout := observation{timedOut: true}
	isSettled := []observation{see(operatorWell, 0), see(operatorWell, 60)}
	isVerified := []observation{see(operatorWell, 0), see(operatorWell, 60), see(tenantsWell, 60)}
	relapse := func(second int) []observation {
		return []observation{
			see(notWorking, second), see(operatorWell, second+1), see(operatorWell, second+61), see(tenantsWell, second+61),
		}
	}
	then := func(first []observation, rest ...observation) []observation { return slices.Concat(first, rest) }

	for name, c := range map[string]struct {
		observations []observation
		want         phase
	}{
		"the agent has not begun":        {then(nil, see(notInstalled, 0)), installing},
		"the agent never begins":         {then(nil, see(notInstalled, 0), timeout), givenUp},
		"the operator never works":       {then(nil, see(notWorking, 0), timeout), stopped},
		"the operator crashes, so far":   {then(nil, see(crashing, 0)), installing},
		"the operator keeps crashing":    {then(nil, see(crashing, 0), timeout), blamed},
		"one job has failed":             {then(nil, see(jobFailed, 0)), installing},
		"no job ever succeeds":           {then(nil, see(jobFailed, 0), timeout), stopped},
		"the pull is refused":            {then(nil, see(pullRefused, 0)), stopped},
		"a tenant stays degraded":        {then(isSettled, see(tenantDegraded, 60), timeout), stopped},
		"the install fails":              {then(nil, see(jobsKeepFailing, 0)), blamed},
		"the registry is down":           {then(nil, see(pullFailing, 0), timeout), givenUp},
		"well, for too short a time":     {then(nil, see(operatorWell, 0), see(operatorWell, 59)), settling},
		"well, for the settling time":    {isSettled, settled},
		"edited while it settles":        {then(nil, see(operatorWell, 0), edited), settling},
		"unseen while it settles":        {then(nil, see(operatorWell, 0), see(outage, 30), see(operatorWell, 60)), settling},
		"a tenant is unwell":             {then(isSettled, see(tenantUnwell, 60)), settled},
		"a tenant is hurt":               {then(isSettled, see(tenantHurt, 60)), blamed},
		"nodes are replaced":             {then(isSettled, see(nodesReplaced, 60)), stopped},
		"the tenants are well":           {isVerified, verified},
		"verified, and then an outage":   {then(isVerified, see(outage, 70), see(operatorWell, 80)), settled},
		"verified, and then not working": {then(isVerified, see(notWorking, 70), see(operatorWell, 80)), settling},
		"verified anew, twice":           {slices.Concat(isVerified, relapse(100), relapse(200)), verified},
		"verified anew, and a third relapse": {
			then(slices.Concat(isVerified, relapse(100), relapse(200)), see(notWorking, 300)), stopped,
		},
	} {
		s, late := verification{}, verification{soakOver: true}
		for _, seen := range c.observations {
			s, late = s.next(seen, settle), late.next(seen, settle)
		}
		if want := min(c.want, stopped); late.phase != want {
			t.Errorf("%s, after the soak: the phase is %d, want %d", name, late.phase, want)
		}
		if s.phase != c.want {
			t.Errorf("%s: the phase is %d, want %d", name, s.phase, c.want)
		}
		if want := slices.Contains([]phase{givenUp, stopped, blamed}, c.want); s.hasFailed() != want {
			t.Errorf("%s: hasFailed is %t, want %t", name, !want, want)
		}
	}
}
