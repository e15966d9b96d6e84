package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/fleet"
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
func (t *rolloutOperator) connect(ctx context.Context, env *task.Env) (*rollout.Override, error) {
	if err := t.checkSettings(); err != nil {
		return nil, err
	}
	kubeconfig := kube.Kubeconfig{Path: t.flags.Hub, NoPlugins: true}
	hub, err := kubeconfig.ConnectSecret(env.Network, t.params.HubSecret)
	if err != nil {
		return nil, err
	}
	clusters, err := t.clusters(ctx, env, hub)
	if err != nil {
		return nil, err
	}
	override := &rollout.Override{
		Hub:                hub,
		DryRun:             t.params.DryRun,
		EnableCPOOverrides: t.settings.EnableCPOOverrides,
		Force:              t.params.Force,
		ForwardOnly:        !t.params.Force,
		Git:                env.Git(),
		Timeout:            time.Duration(t.settings.TimeoutMinutes) * time.Minute,
		Settle:             time.Duration(t.settings.SettleSeconds) * time.Second,
		Log:                env.Log,
	}
	missing, err := override.Connect(ctx, kubeconfig, env.Network, t.settings.ClusterProxy, clusters)
	if err != nil {
		return nil, err
	}
	if len(missing) > 0 && !t.settings.AllowUnverified {
		return nil, fmt.Errorf("the kubeconfig in the secret %s has no context named %s, so the rollout could not be "+
			"verified: add it, or set clusterProxy or allowUnverified", t.params.HubSecret, strings.Join(missing, ", "))
	}
	t.expiries.Add(t.params.HubSecret, hub)
	for _, cluster := range override.Hosting {
		t.expiries.Add(t.params.HubSecret, cluster)
	}
	return override, nil
}

func (t *rolloutOperator) checkSettings() error {
	inWaves, listed := len(t.settings.Waves) > 0, len(t.settings.Clusters) > 0
	switch {
	case !inWaves && !listed:
		return errors.New("the admission names no cluster: set nightshift.rollout-operator.clusters or waves in its data")
	case inWaves && listed:
		return errors.New("the admission has both clusters and waves in nightshift.rollout-operator: keep one")
	case listed && t.settings.OnFailure == fleet.Undo:
		return errors.New("onFailure: undo works only with waves: put the admission's clusters in one")
	}
	return nil
}

func (t *rolloutOperator) clusters(ctx context.Context, env *task.Env, hub *kube.Client) (_ []string, err error) {
	if len(t.settings.Waves) == 0 {
		return t.settings.Clusters, nil
	}
	plan := fleet.Plan{Waves: t.settings.Waves, OnFailure: t.settings.OnFailure}
	if t.layout, err = plan.Resolve(ctx, hub); err != nil {
		return nil, fmt.Errorf("the admission's nightshift.rollout-operator.waves: %w", err)
	}
	for _, warning := range t.layout.Warnings {
		env.Log.Warn(warning)
	}
	if len(t.layout.Unassigned) > 0 {
		env.Log.Infof("In no wave: %s", strings.Join(t.layout.Unassigned, ", "))
	}
	return t.layout.Clusters(), nil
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
	t.components, err = dir.Components(t.params.SnapshotPath)
	if err != nil {
		return "", nil, err
	}
	nightlies, err = t.readStream(ctx, env)
	env.RecordExpiries(ctx, release, t.expiries)
	if err != nil {
		return "", nil, err
	}
	n, err := promote.NightlyOf(release, t.components, nightlies)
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
	t.source = source
	return source.Read(ctx)
}

// pin reads no layer of the image, as a rollout does not need to know its source.
func (t *rolloutOperator) pin(
	ctx context.Context, env *task.Env, nightlies *stream.Stream, tag string,
) (rollout.Image, error) {
	images, err := registry.New(env.Network, env.RegistryOptions())
	if err != nil {
		return rollout.Image{}, err
	}
	pinner := rollout.Pinner{Registry: images, Log: env.Log, NoLayers: true}
	pinner.Merged = stream.MergeCheck{Git: env.Git(), Branch: t.settings.Branch, Components: t.components}
	return pinner.PinNightly(ctx, nightlies, tag)
}
