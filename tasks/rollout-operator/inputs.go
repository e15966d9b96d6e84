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
		DryRun: t.params.DryRun, Force: t.params.Force, ForwardOnly: !t.params.Force, EnableCPOOverrides: t.settings.EnableCPOOverrides, Log: env.Log,
		Timeout: time.Duration(t.settings.TimeoutMinutes) * time.Minute, Settle: time.Duration(t.settings.SettleSeconds) * time.Second,
	}
	if len(t.settings.Clusters) == 0 {
		return o, errors.New("the admission names no cluster: set nightshift.rollout-operator.clusters in its data")
	}
	kubeconfig := kube.Kubeconfig{Path: t.flags.Hub, NoPlugins: true}
	if o.Hub, err = kubeconfig.ConnectSecret(env.Network, t.params.HubSecret); err != nil {
		return o, err
	}
	var missing []string
	if o.Hosting, missing, err = rollout.ConnectHosting(kubeconfig, env.Network, t.settings.Clusters); missing != nil && !t.settings.AllowUnverified {
		err = fmt.Errorf("the kubeconfig in the secret %s has no context named %s, so the rollout could not be verified: add it, or set allowUnverified",
			t.params.HubSecret, strings.Join(missing, ", "))
	}
	return o, err
}

func (t *rolloutOperator) promotedImage(ctx context.Context, env *task.Env, dir *datadir.Dir) (image rollout.Image, err error) {
	release, err := konflux.ReadRelease(dir, t.params.ReleasePath)
	if err != nil {
		return image, err
	}
	if release.Finished() && !t.params.DryRun && !t.params.Force {
		return image, fmt.Errorf("Release %s has already finished: for a test run set dryRun, and to roll it out all the same set force", release.Name)
	}
	components, err := dir.Components(t.params.SnapshotPath)
	if err != nil {
		return image, err
	}
	nightlies, err := t.readStream(ctx, env)
	if err != nil {
		return image, err
	}
	n, err := promote.NightlyOf(release, components, nightlies)
	if err != nil {
		return image, err
	}
	images, err := registry.New(env.Network, registry.Options{AuthFile: env.AuthFile})
	if err != nil {
		return image, err
	}
	return rollout.PinNightly(ctx, images, nightlies, n.Tag, env.Log)
}

func (t *rolloutOperator) readStream(ctx context.Context, env *task.Env) (_ *stream.Stream, err error) {
	source := stream.Source{Controller: t.settings.Controller, Name: t.settings.ControllerStream, Network: env.Network}
	if source.Imagestream, err = imagestream.ParseRef(t.settings.Imagestream); err == nil && source.Controller == "" {
		source.CI, err = kube.Kubeconfig{Path: t.flags.CI}.ConnectSecret(env.Network, t.params.CISecret)
	}
	if err != nil {
		return nil, err
	}
	return source.Read(ctx)
}
