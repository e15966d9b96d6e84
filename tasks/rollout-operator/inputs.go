package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/datadir"
)

func (t *rolloutOperator) connect(env *task.Env) (o rollout.Override, err error) {
	o = rollout.Override{
		DryRun: t.params.DryRun, Force: t.params.Force, ForwardOnly: !t.params.Force, Git: env.Git(), Log: env.Log,
		EnableCPOOverrides: t.settings.EnableCPOOverrides,
		Timeout:            time.Duration(t.settings.TimeoutMinutes) * time.Minute,
		Settle:             time.Duration(t.settings.SettleSeconds) * time.Second,
	}
	if len(t.settings.Clusters) == 0 {
		return o, errors.New("the admission names no cluster: set nightshift.rollout-operator.clusters in its data")
	}
	kubeconfig := kube.Kubeconfig{Path: t.flags.Hub, NoPlugins: true}
	if o.Hub, err = kubeconfig.ConnectSecret(env.Network, t.params.HubSecret); err != nil {
		return o, err
	}
	var missing []string
	o.Hosting, missing, err = rollout.ConnectHosting(kubeconfig, env.Network, t.settings.Clusters)
	if missing != nil && !t.settings.AllowUnverified {
		return o, fmt.Errorf("the kubeconfig in the secret %s has no context named %s, so the rollout could not be "+
			"verified: add it, or set allowUnverified", t.params.HubSecret, strings.Join(missing, ", "))
	}
	return o, err
}

// promotedImage returns the image of the Release's nightly, and the stream in which that is Accepted.
func (t *rolloutOperator) promotedImage(
	ctx context.Context, env *task.Env, dir *datadir.Dir,
) (image rollout.Image, nightlies *stream.Stream, err error) {
	release, err := konflux.ReadRelease(dir, t.params.ReleasePath)
	if err != nil {
		return image, nil, err
	}
	if release.Finished() && !t.params.DryRun && !t.params.Force {
		return image, nil, fmt.Errorf("Release %s has already finished: "+
			"for a test run set dryRun, and to roll it out anyway set force", release.Name)
	}
	components, err := dir.Components(t.params.SnapshotPath)
	if err != nil {
		return image, nil, err
	}
	if nightlies, err = t.readStream(ctx, env); err != nil {
		return image, nil, err
	}
	n, err := promote.NightlyOf(release, components, nightlies)
	if err != nil {
		return image, nil, err
	}
	pinner := rollout.Pinner{Log: env.Log, NoLayers: true}
	if pinner.Registry, err = registry.New(env.Network, env.RegistryOptions()); err != nil {
		return image, nil, err
	}
	image, err = pinner.PinNightly(ctx, nightlies, n.Tag)
	return image, nightlies, err
}

func (t *rolloutOperator) readStream(ctx context.Context, env *task.Env) (*stream.Stream, error) {
	ref, err := imagestream.ParseRef(t.settings.Imagestream)
	if err != nil {
		return nil, err
	}
	source := stream.Source{
		Imagestream: ref, Component: t.settings.Component, Network: env.Network,
		Controller: t.settings.Controller, Name: t.settings.ControllerStream,
	}
	if source.Controller == "" {
		source.CI, err = kube.Kubeconfig{Path: t.flags.CI}.ConnectSecret(env.Network, t.params.CISecret)
		if err != nil {
			return nil, err
		}
	}
	return source.Read(ctx)
}
