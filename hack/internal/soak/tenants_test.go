package soak

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
)

// busyTenant is the one whose owner never rests. Each cluster also has acm.Tenant, which is left alone.
const busyTenant = "busy"

// A passing trouble ends by itself, well within a rollout's timeout.
type passing struct {
	what       string
	begin, end func(*acm.Member)
}

func ofJobs(what string, trouble acm.Trouble) passing {
	return passing{what, func(m *acm.Member) { m.SetTrouble(trouble) }, func(m *acm.Member) { m.SetTrouble(0) }}
}

func ofProxy(what string, reply acm.ProxyReply) passing {
	return passing{
		what, func(m *acm.Member) { m.SetProxyReply(reply) }, func(m *acm.Member) { m.SetProxyReply(acm.ProxyReply{}) },
	}
}

func ofOwner(what string, begin, end func(*acm.Tenants)) passing {
	return passing{what, func(m *acm.Member) { m.AsOwner(begin) }, func(m *acm.Member) { m.AsOwner(end) }}
}

func scale(t *acm.Tenants) { t.Scale(busyTenant) }

var passingTroubles = []passing{
	ofJobs("an evicted install job", acm.Evicts),
	ofJobs("an install job with no pod", acm.RefusesPods),
	ofJobs("an install job that waits for a registry", acm.RegistryDown),
	ofProxy("the proxy's 400", acm.TunnelDown),
	ofProxy("the proxy's 401", acm.APIDown),
	ofOwner("an owner who scales", scale, scale),
	ofOwner("an owner who upgrades", func(t *acm.Tenants) { t.Upgrade(busyTenant) }, scale),
	ofOwner("an owner who deletes a tenant and makes it again", func(t *acm.Tenants) { t.Delete(busyTenant) },
		func(t *acm.Tenants) {
			t.Delete(busyTenant)
			t.Add(busyTenant, 1)
		}),
}

// stirTenants follows each change of an override. Trouble begins just then, or it would mostly pass unseen.
func (w *world) stirTenants(cluster string, from, to *build) {
	member, canary := w.fleet.Member(cluster), w.clusters[0]
	if w.unlucky(0.15, "passing trouble", cluster, to) {
		trouble := pick(w, passingTroubles, "which trouble", cluster, to)
		w.inflict(trouble.what, cluster)
		trouble.begin(member)
		w.after(w.between(time.Minute, 4*time.Minute, "trouble for", cluster, to), func() { trouble.end(member) })
	}
	const health = `status: {conditions: [{type: Available, status: %q}]}`
	switch {
	case cluster == canary && from != nil && slices.Contains(from.commit.flaws, sickensLate):
		member.Patch("HostedCluster", fmt.Sprintf(health, "True"))
	case cluster != canary && to != nil && to.image == w.given[canary] && slices.Contains(to.commit.flaws, sickensLate):
		w.fleet.Member(canary).Patch("HostedCluster", fmt.Sprintf(health, "False"))
	}
}

// upset notes trouble that does not pass by itself, or a person who is changing the fleet.
func (w *world) upset(length time.Duration) {
	w.upsetUntil = later(w.upsetUntil, time.Now().Add(length))
}

// beginRollout notes whether the fleet is in a state in which a good image must get through.
func (w *world) beginRollout(r *run, b *build) {
	r.image = b.image
	for _, cluster := range w.present() {
		image, hasHarm := w.override(cluster)
		r.mayStop = r.mayStop || hasHarm || w.builds[image].hurtsClusters()
	}
}

func (w *world) checkGoodImagePassed(r *run, err error) {
	b := w.builds[r.image]
	isUnwanted := b.hurtsClusters() || b.backedOut || !b.withdrawn.IsZero()
	if isUnwanted || r.mayStop || r.disturbed || w.upsetUntil.After(r.began) || errors.Is(err, rollout.ErrHeld) {
		return
	}
	w.counts["rollouts that had no reason to stop"]++
	if err != nil {
		w.violated(9, "%s stopped, with only passing trouble in the way of the good %s: %v", r.name, b, err)
	}
}
