package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/snapshot"
	"github.com/nightshift/nightshift/pkg/stream"
)

// errReleaseFinished matches the refusal of a Release that has had its run. Job.Force and DryRun lift it.
var errReleaseFinished = reason.New("release-finished", "has already finished")

// Job is one rollout, as the task, the command and the simulation all run it. It needs Hub, and to run also Registry
// and one of Release, Nightly and Image.
type Job struct {
	Settings Settings
	// WavesFrom, if set, tells the reader of an error where the waves are written.
	WavesFrom string
	Hub       *kube.Client
	// Contexts has one for each cluster, unless the settings name the proxy. If it is nil, no cluster is reached.
	Contexts      *kube.Kubeconfig
	DryRun, Force bool

	// Release promotes a Snapshot, which has these Components.
	Release    *konflux.Release
	Components []snapshot.Component
	// Konflux, if set, is asked for that Snapshot if the stream cannot rule out a fork.
	Konflux *kube.Client
	// Nightly is any name that stream.Stream.Resolve takes. Image is a pull spec.
	Nightly, Image string
	// Source is where the stream is. Only Image can do without it.
	Source *stream.Source

	Registry *registry.Client
	Git      gitsource.Client
	Network  network.Policy
	Log      logrus.FieldLogger
	// Interval and Poll are those of package rollout.
	Interval, Poll time.Duration
	// OnConnect, if set, is called before the stream is read. An error ends the job.
	OnConnect func(Fleet) error
}

// Fleet is a Job's clusters, and the clients that reach them.
type Fleet struct {
	Override rollout.Override
	Layout   Layout
	// Unreached have no context.
	Unreached []string
}

// Outcome is what a Job did. After a failure it has as much as was known.
type Outcome struct {
	Layout  Layout
	Image   rollout.Image
	Results []rollout.Result
}

// Connect reaches the clusters for an undo, a clear or a status. It finds them as Plan.Recall does.
func (j Job) Connect(ctx context.Context) (Fleet, error) { return j.connect(ctx, Plan.Recall) }

func (j Job) connect(ctx context.Context, resolve resolver) (f Fleet, err error) {
	if err := (jobspec.Required{"Hub": j.Hub != nil}).Check("fleet.Job"); err != nil {
		return f, err
	}
	if f.Layout, err = j.Settings.layOut(ctx, j.Hub, resolve); err != nil {
		if j.WavesFrom != "" && len(j.Settings.Waves) > 0 {
			err = fmt.Errorf("%s: %w", j.WavesFrom, err)
		}
		return f, reason.BadSettings.Default(taskName, err)
	}
	for _, warning := range f.Layout.Warnings {
		jobspec.Logger(j.Log).Warn(warning)
	}
	f.Override = rollout.Override{
		Hub: j.Hub, DryRun: j.DryRun, Timeout: j.Settings.timeout(), Settle: j.Settings.settle(), Poll: j.Poll, Log: j.Log,
	}
	if j.Contexts != nil {
		f.Unreached, err = f.Override.Connect(ctx, *j.Contexts, j.Network, j.Settings.ClusterProxy, f.Layout.Clusters())
	}
	return f, reason.BadSettings.Default(taskName, err)
}

// Run rolls the image out.
func (j Job) Run(ctx context.Context) (Outcome, error) {
	outcome, err := j.run(ctx)
	return outcome, reason.RolloutStopped.Default("", err)
}

func (j Job) run(ctx context.Context) (outcome Outcome, err error) {
	j.Log = jobspec.Logger(j.Log)
	if j.Release != nil && j.Release.Finished() && !j.DryRun && !j.Force {
		return outcome, fmt.Errorf("Release %s %w: for a test run set dryRun, and to roll it out anyway set force",
			j.Release.Name, errReleaseFinished)
	}
	f, err := j.connect(ctx, Plan.Resolve)
	if err != nil {
		return outcome, err
	}
	outcome.Layout = f.Layout
	// A person sees that one cluster was only requested. With a Release, nobody does.
	if len(f.Unreached) > 0 && !j.Settings.AllowUnverified && j.Release != nil {
		return outcome, fmt.Errorf("the kubeconfig has no context named %s, so %w",
			words.List(f.Unreached), rollout.ErrUnreachable)
	}
	if j.OnConnect != nil {
		if err := j.OnConnect(f); err != nil {
			return outcome, err
		}
	}
	options := rollout.Options{
		EnableCPOOverrides: j.Settings.EnableCPOOverrides, AllowUncheckedTenants: j.Settings.AllowUnchecked,
		Force: j.Force, Git: j.Git, Interval: j.Interval,
		AllowUnverified: j.Settings.AllowUnverified, Registry: j.Registry,
	}
	if outcome.Image, options.Nightlies, err = j.ChooseImage(ctx, rollout.Pinner{NoLayers: true}); err != nil {
		return outcome, err
	}
	if outcome.Image.Nightly != "" {
		options.StillWanted = stillAccepted(*j.Source, outcome.Image.Nightly)
	}
	outcome.Results, err = Rollout{Override: f.Override, Layout: f.Layout, Options: options}.Run(ctx, outcome.Image)
	return outcome, err
}

// ChooseImage returns the job's image, and the stream if it is a nightly. pinner says how much of it may be downloaded.
func (j Job) ChooseImage(
	ctx context.Context, pinner rollout.Pinner,
) (image rollout.Image, nightlies *stream.Stream, err error) {
	pinner.Registry, pinner.Log = j.Registry, jobspec.Logger(j.Log)
	pinner.Merged = stream.MergeCheck{Git: j.Git, Branch: j.Settings.Branch, Components: j.Components}
	if j.Release != nil {
		pinner.Merged.Konflux = j.Konflux
		pinner.Merged.Snapshot = kube.Ref{Namespace: j.Release.Namespace, Name: j.Release.Spec.Snapshot}
	}
	if j.Image != "" {
		image, err = pinner.PinHotfix(ctx, j.Image, j.Source)
		return image, nil, err
	}
	fields := jobspec.Required{"Source": j.Source != nil, "Release, Nightly or Image": j.Release != nil || j.Nightly != ""}
	if err := fields.Check("fleet.Job"); err != nil {
		return image, nil, err
	}
	if nightlies, err = j.Source.Read(ctx); err != nil {
		return image, nil, err
	}
	tag, err := j.chooseNightly(nightlies)
	if err == nil {
		image, err = pinner.PinNightly(ctx, nightlies, tag)
	}
	if err == nil {
		pinner.Log.Infof("%s is Accepted, and is %s", image.Nightly, image)
	}
	return image, nightlies, err
}

func (j Job) chooseNightly(nightlies *stream.Stream) (tag string, _ error) {
	if err := nightlies.CheckExists(); err != nil {
		return "", err
	}
	if j.Release == nil {
		return nightlies.Resolve(j.Nightly)
	}
	n, err := promote.NightlyOf(j.Release, j.Components, nightlies)
	if err != nil {
		return "", err
	}
	return n.Tag, nil
}
