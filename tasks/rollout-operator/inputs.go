package main

import (
	"context"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/task"
)

// job reads the Release's documents, and logs in to the hub and the CI cluster.
func (t *rolloutOperator) job(ctx context.Context, env *task.Env) (job fleet.Job, _ error) {
	dir, err := t.params.Restore(ctx, env)
	if err != nil {
		return job, err
	}
	if err := dir.LoadSettings(t.params.DataPath); err != nil {
		return job, err
	}
	job = fleet.Job{
		Settings: t.settings, Contexts: &kube.Kubeconfig{Path: t.flags.Hub, NoPlugins: true},
		WavesFrom: "the setting nightshift.rollout-operator.waves",
		DryRun:    t.params.DryRun, Force: t.params.Force, Git: env.Git(), Network: env.Network, Log: env.Log,
	}
	if job.Release, err = konflux.ReadRelease(dir, t.params.ReleasePath); err != nil {
		return job, err
	}
	if job.Components, err = dir.Components(t.params.SnapshotPath); err != nil {
		return job, err
	}
	if job.Registry, err = registry.New(env.Network, env.RegistryOptions()); err != nil {
		return job, err
	}
	if job.Hub, err = job.Contexts.ConnectSecret(env.Network, t.params.HubSecret); err != nil {
		return job, err
	}
	job.Konflux, _ = kube.Kubeconfig{}.Connect(env.Network) // A run on a laptop may have no such cluster.
	job.Source, err = t.source(env)
	return job, err
}

func (t *rolloutOperator) source(env *task.Env) (*stream.Source, error) {
	ref, err := imagestream.ParseRef(t.settings.Imagestream)
	source := &stream.Source{
		Imagestream: ref, Component: t.settings.Component, Network: env.Network,
		Controller: t.settings.Controller, Name: t.settings.ControllerStream,
	}
	if err == nil && source.Controller == "" {
		source.CI, err = kube.Kubeconfig{Path: t.flags.CI}.ConnectSecret(env.Network, t.params.CISecret)
	}
	return source, env.BadSettings(err)
}

func (t *rolloutOperator) recordExpiries(ctx context.Context, env *task.Env, job fleet.Job, f fleet.Fleet) {
	expiries := konflux.Expiries{}
	expiries.Add(t.params.CISecret, job.Source.CI)
	expiries.Add(t.params.HubSecret, job.Hub)
	for _, cluster := range f.Override.Hosting {
		expiries.Add(t.params.HubSecret, cluster)
	}
	env.RecordExpiries(ctx, job.Release, expiries)
}
