package soak

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

// A run is one pod's life, or one command of a person.
type run struct {
	*world
	ctx        context.Context //nolint:containedctx // It ends with the pod.
	kill       func()
	kind, name string
	// image is the one that it rolls out, or backs out.
	image string

	// killedAt is the number of the first request that reaches nobody, or 0.
	requests, killedAt int
	// bytes are those that it was sent, but for git's, since every fetch of a history grows with the repository.
	bytes           int
	allocatedBefore uint64
	disturbed       bool
	// lastLook is when it was last answered something other than the write of a tag.
	lastLook time.Time
}

// start runs work outside the lock, and then ended within it.
func (w *world) start(kind, name string, limit time.Duration, work func(*run) error, ended func(error)) {
	r := &run{world: w, kind: kind, name: kind + " " + name, allocatedBefore: allocatedSoFar()}
	r.ctx, r.kill = context.WithTimeout(w.ctx, limit)
	if most := requestsOfARun[kind]; most > 0 && w.unlucky(0.02, "killed", r.name) {
		r.killedAt = 1 + int(w.roll("killed at", r.name)*float64(most))
	}
	w.runs.Go(func() {
		defer r.kill()
		err := work(r)
		w.locked(func() {
			if w.ctx.Err() != nil {
				return
			}
			w.account(r, err)
			if err != nil {
				w.note("%s failed: %.600v", r.name, err)
			}
			ended(err)
		})
	})
}

// requestsOfARun is about how many each kind makes. A person's commands are not killed.
var requestsOfARun = map[string]int{"pipeline": 50, "rollout": 900, "promoter": 15, "watcher": 30, "pruner": 10}

func (r *run) received(c call, answer []byte) {
	if c.server != "git" {
		r.bytes += len(answer)
	}
	if c.resource != "imagestreamtags" || c.URL.Query().Has("dryRun") {
		r.lastLook = time.Now()
	}
}

// A pod has the clients of one task.
type pod struct {
	*run
	network network.Policy
}

func (r *run) pod(patience time.Duration) pod {
	policy := network.Policy{}.WithTransport(sandbox.InProcess(r))
	if patience > 0 {
		policy = policy.WithPatience(patience)
	}
	return pod{r, policy}
}

func (p pod) connect(server, account string) *kube.Client {
	config := &rest.Config{Host: "https://" + server + ".invalid"}
	p.locked(func() { config.BearerToken = p.tokens[account] })
	return tasktest.Must(kube.New(config, p.network))
}

// connectSecret is slower than connect, and its errors name the Secret.
func (p pod) connectSecret(server, secret string) *kube.Client {
	const text = `{current-context: it, contexts: [{name: it, context: {cluster: it, user: it}}],
  clusters: [{name: it, cluster: {server: "https://%s.invalid"}}], users: [{name: it, user: {token: %q}}]}`
	var kubeconfig kube.Kubeconfig
	p.locked(func() { kubeconfig.Text = fmt.Appendf(nil, text, server, p.tokens[secret]) })
	return tasktest.Must(kubeconfig.ConnectSecret(p.network, secret))
}

func (p pod) images() *registry.Client {
	return tasktest.Must(registry.New(p.network, registry.Options{}))
}

func (p pod) gitClient() gitsource.Client { return gitsource.Client{Network: p.network} }

func (p pod) source(account string) stream.Source {
	return stream.Source{CI: p.connect("ci", account), Imagestream: sandbox.SampleStream, Network: p.network}
}
