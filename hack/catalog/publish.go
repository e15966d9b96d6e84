package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/task"
)

// A variable that is empty is taken from the lock.
type destination struct {
	Registry  string `env:"REGISTRY" help:"The repository for everything, such as quay.io/team/nightshift."`
	Platforms string `env:"PLATFORMS" help:"At first linux/amd64,linux/arm64."`
}

func newTarget(how images.Publication, term console) (*catalog.Target, error) {
	client, err := registry.New(network.Policy{}, task.FindRegistryLogins())
	if err != nil {
		return nil, err
	}
	return catalog.NewTarget(how.Registry, client, term.log)
}

type publish struct {
	destination
	Version     string `env:"VERSION" help:"The number in the tags and labels; at first the release's own."`
	GitURL      string `env:"TASK_GIT_URL" help:"Where Tekton will find this repository; at first the remote origin."`
	GitRevision string `env:"TASK_GIT_REVISION" help:"The revision that will hold the lock; at first the current branch."`
	OCIStorage  string `env:"OCI_STORAGE" help:"The repository for trusted artifacts; at first REGISTRY/trusted-artifacts."`
	Key         string `env:"COSIGN_KEY" help:"The file or URI of the key to sign with, or none."`
	Out         string `env:"OUT" help:"Write the files here, and leave the tracked ones alone."`
}

func (p publish) Run(ctx context.Context, c *catalog.Catalog, term console) (err error) {
	if c.Lock.Version, err = c.Lock.NextVersion(p.Version); err != nil {
		return err
	}
	how := c.Complete(ctx, images.Publication{
		Registry: p.Registry, Platforms: p.Platforms, GitURL: p.GitURL, GitRevision: p.GitRevision,
		Storage: p.OCIStorage, Key: p.Key,
	})
	target, err := newTarget(how, term)
	if err := cmp.Or(err, catalog.CheckPublication(how)); err != nil {
		return err
	}
	fmt.Fprintf(term.log, "Publishing %s to %s, with TASK_GIT_URL=%s TASK_GIT_REVISION=%s OCI_STORAGE=%s\n",
		c.Lock.Version, how.Registry, how.GitURL, how.GitRevision, how.Storage)
	files, err := c.Publish(ctx, target, how)
	if err != nil {
		return err
	}
	term.warn(c.Omissions(ctx)...)
	term.warn(c.Unpinned(ctx)...)
	if c.BundlesOnly(ctx) {
		term.warn(how.GitRevision + " is a git tag or a short commit id, and release-service fails every Release whose " +
			"pipelineRef names one: use the bundle, or set TASK_GIT_REVISION to a branch")
	}
	if err := files.Write(ctx, cmp.Or(p.Out, c.Root.Path())); err != nil {
		return err
	}
	return term.print(ctx, c.Lock.Catalog+"\n")
}
