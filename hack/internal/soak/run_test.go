package soak

import (
	"context"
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
	began      time.Time
	// image is the one that it rolls out, or backs out.
	image string
	// isTest is set for a PipelineRun that a person has made. mayStop is set for a rollout that has a good reason to.
	isTest, mayStop bool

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
	r := &run{world: w, kind: kind, name: kind + " " + name, began: time.Now(), allocatedBefore: allocatedSoFar()}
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
var requestsOfARun = map[string]int{"pipeline": 70, "rollout": 700, "promoter": 15, "watcher": 30, "pruner": 10}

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

func (p pod) connect(server, token string) *kube.Client {
	return tasktest.Must(kube.New(&rest.Config{Host: "https://" + server + ".invalid", BearerToken: token}, p.network))
}

func (p pod) asPipeline() *kube.Client {
	return p.connect("konflux", p.accounts[p.config.Named().ServiceAccount])
}

// mount logs in with the kubeconfig that a Secret holds now.
func (p pod) mount(secret string) *kube.Client {
	var kubeconfig kube.Kubeconfig
	p.locked(func() { kubeconfig.Text = p.stored[secret].kubeconfig })
	return tasktest.Must(kubeconfig.ConnectSecret(p.network, secret))
}

func (p pod) images() *registry.Client {
	return tasktest.Must(registry.New(p.network, registry.Options{}))
}

func (p pod) gitClient() gitsource.Client { return gitsource.Client{Network: p.network} }

func (p pod) source(ci *kube.Client, imagestream kube.Ref) stream.Source {
	return stream.Source{CI: ci, Imagestream: imagestream, Network: p.network}
}
