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

// connect returns an Override with clients for the hub and the admission's clusters.
func (t *rolloutOperator) connect(env *task.Env) (*rollout.Override, error) {
	if len(t.settings.Clusters) == 0 {
		return nil, errors.New("the admission names no cluster: set nightshift.rollout-operator.clusters in its data")
	}
	kubeconfig := kube.Kubeconfig{Path: t.flags.Hub, NoPlugins: true}
	hub, err := kubeconfig.ConnectSecret(env.Network, t.params.HubSecret)
	if err != nil {
		return nil, err
	}
	hosting, missing, err := rollout.ConnectHosting(kubeconfig, env.Network, t.settings.Clusters)
	if err != nil {
		return nil, err
	}
	if len(missing) > 0 && !t.settings.AllowUnverified {
		return nil, fmt.Errorf("the kubeconfig in the secret %s has no context named %s, so the rollout could not be "+
			"verified: add it, or set allowUnverified", t.params.HubSecret, strings.Join(missing, ", "))
	}
	t.expiries.Add(t.params.HubSecret, hub)
	for _, cluster := range hosting {
		t.expiries.Add(t.params.HubSecret, cluster)
	}
	return &rollout.Override{
		Hub:                hub,
		Hosting:            hosting,
		DryRun:             t.params.DryRun,
		EnableCPOOverrides: t.settings.EnableCPOOverrides,
		Force:              t.params.Force,
		ForwardOnly:        !t.params.Force,
		Git:                env.Git(),
		Timeout:            time.Duration(t.settings.TimeoutMinutes) * time.Minute,
		Settle:             time.Duration(t.settings.SettleSeconds) * time.Second,
		Log:                env.Log,
	}, nil
}

// promotedNightly returns the tag of the Release's nightly, and the stream in which that is Accepted.
func (t *rolloutOperator) promotedNightly(
	ctx context.Context, env *task.Env, dir *datadir.Dir,
) (tag string, nightlies *stream.Stream, err error) {
	release, err := konflux.ReadRelease(dir, t.params.ReleasePath)
	if err != nil {
		return "", nil, err
	}
	if release.Finished() && !t.params.DryRun && !t.params.Force {
		return "", nil, fmt.Errorf("Release %s has already finished: "+
			"for a test run set dryRun, and to roll it out anyway set force", release.Name)
	}
	components, err := dir.Components(t.params.SnapshotPath)
	if err != nil {
		return "", nil, err
	}
	nightlies, err = t.readStream(ctx, env)
	env.RecordExpiries(ctx, release, t.expiries)
	if err != nil {
		return "", nil, err
	}
	n, err := promote.NightlyOf(release, components, nightlies)
	if errors.Is(err, stream.ErrWhichComponent) {
		return "", nil, fmt.Errorf("%w; name the operator's in the setting nightshift.rollout-operator.component", err)
	}
	if err != nil {
		return "", nil, err
	}
	return n.Tag, nightlies, nil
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
		t.expiries.Add(t.params.CISecret, source.CI)
	}
	return source.Read(ctx)
}

// pin reads no layer of the image, as a rollout does not need to know its source.
func pin(ctx context.Context, env *task.Env, nightlies *stream.Stream, tag string) (rollout.Image, error) {
	images, err := registry.New(env.Network, env.RegistryOptions())
	if err != nil {
		return rollout.Image{}, err
	}
	pinner := rollout.Pinner{Registry: images, Log: env.Log, NoLayers: true}
	return pinner.PinNightly(ctx, nightlies, tag)
}
