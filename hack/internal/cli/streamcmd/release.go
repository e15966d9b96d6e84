package streamcmd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/publish"
)

type releaseFlags struct {
	flags        command.Flags
	plan         string
	dryRun, wait bool
	again        bool
	waitFor      time.Duration
}

type releaseReport struct {
	Release string `json:"release"`
	Plan    string `json:"releasePlan"`
	// State is created, planned, running, succeeded or failed.
	State string `json:"state"`
	// Earlier is set if the Release had succeeded before this run, so that its tags are not new.
	Earlier    bool           `json:"earlier,omitempty"`
	WhyNotAuto string         `json:"whyNotAutoReleased,omitempty"`
	Tags       []publish.Tag  `json:"tags,omitempty"`
	Skipped    []publish.Skip `json:"skipped,omitempty"`
}

func releaseCommand() *cobra.Command {
	r := new(releaseFlags)
	cmd := &cobra.Command{
		Use: "release SNAPSHOT", Args: cobra.ExactArgs(1),
		Short:   "Release a Snapshot by hand, unless a Release of it has succeeded or is running",
		Example: "  nightshift release crt-redhat-acm-tenant/hypershift-operator-8qj4w --wait",
		RunE:    r.flags.Run(r.release),
	}
	r.flags.Register(cmd, command.Konflux)
	r.flags.OfferSample(cmd)
	cmd.Flags().StringVar(&r.plan, "plan", "", "the ReleasePlan (default: the one that publishes nightlies)")
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false,
		"have the server check the Release, and create nothing; -f implies it")
	cmd.Flags().BoolVar(&r.again, "again", false,
		"release it even if a Release has succeeded, so that its commit is gated again under a new tag")
	cmd.Flags().BoolVar(&r.wait, "wait", false, "follow the Release to its tags")
	cmd.Flags().DurationVar(&r.waitFor, "timeout", time.Hour, "how long to follow it")
	return cmd
}

func (r *releaseFlags) release(cmd *cobra.Command, env command.Env, args []string) error {
	cluster, err := env.Cluster()
	if err != nil {
		return err
	}
	snapshot, err := env.Ref(cluster, args[0])
	if err != nil {
		return err
	}
	r.dryRun = r.dryRun || !env.Live()
	if r.dryRun {
		cluster = cluster.DryRun()
	}
	env.TreatUnsavedAsUnknown("releases")
	if env.Saved && len(env.Sandbox.Konflux.List("Release")) == 0 {
		env.Stderr.Warn("earlier Releases are unknown: none is among the saved objects")
	}
	wanted := konflux.ManualRequest{Snapshot: snapshot, Plan: r.plan, Again: r.again}
	done, err := konflux.ReleaseByHand(cmd.Context(), cluster, wanted)
	if err != nil {
		return err
	}
	progress := env.Progress()
	report := r.announce(progress, done)
	release := done.Release
	if r.wait && !r.dryRun && !release.Finished() {
		report.State = "running"
		release, err = r.await(cmd.Context(), cluster, kube.RefOf(release))
	}
	if err == nil && release.Finished() {
		err = report.conclude(progress, release)
	}
	if env.JSON {
		err = errors.Join(err, env.Out.JSON(report))
	}
	return err
}

func (r *releaseFlags) await(ctx context.Context, cluster *kube.Client, ref kube.Ref) (*konflux.Release, error) {
	tooSlow := fmt.Errorf("it is still running after %s; the same command follows it further", r.waitFor)
	ctx, cancel := context.WithTimeoutCause(ctx, r.waitFor, tooSlow)
	defer cancel()
	return konflux.AwaitRelease(ctx, cluster, ref)
}

func (r *releaseFlags) announce(out display.Printer, done *konflux.ManualRelease) *releaseReport {
	report := &releaseReport{
		Release: kube.RefOf(done.Release).String(), Plan: done.Release.Spec.ReleasePlan,
		WhyNotAuto: done.WhyNotAuto, State: "running",
	}
	if done.WhyNotAuto != "" {
		out.Line("Why it was not auto-released: %s", done.WhyNotAuto)
	}
	for _, failed := range done.Failed {
		out.Line("Release %s failed earlier: %s", failed.Name, failed.FailedTask().Cause)
	}
	switch {
	case done.Created && r.dryRun:
		report.State = "planned"
		out.Line("Dry run: would create Release %s, by the plan %s.", report.Release, report.Plan)
	case done.Created:
		report.State = "created"
		out.Line("Created Release %s, by the plan %s.", report.Release, report.Plan)
	case done.Release.Succeeded():
		report.Earlier = true
		out.Line("Release %s has succeeded already, so none is made.", report.Release)
	default:
		out.Line("Release %s is running already, so none is made.", report.Release)
	}
	return report
}

func (report *releaseReport) conclude(out display.Printer, release *konflux.Release) error {
	outcome := publish.OutcomeOf(release)
	report.Tags = outcome.Tags
	report.Skipped = outcome.Skipped
	for _, tag := range outcome.Tags {
		if report.Earlier {
			out.Line("It made %s, which may have been rejected since: see nightshift status %s", tag, tag)
		} else {
			out.Line("Published %s", tag)
		}
	}
	if report.Earlier {
		out.Line("Nothing new was published. To gate the same commit again under a new tag, add --again.")
	}
	for _, skip := range outcome.Skipped {
		out.Line("Skipped %s: %s", skip.Component, skip.Reason)
	}
	if !release.Succeeded() {
		report.State = "failed"
		failure := release.FailedTask()
		if failure.Task == "" {
			return fmt.Errorf("Release %s failed: %s", report.Release, failure.Cause)
		}
		return fmt.Errorf("Release %s failed in task %s: %s", report.Release, failure.Task, failure.Cause)
	}
	report.State = "succeeded"
	if len(outcome.Tags)+len(outcome.Skipped) == 0 {
		out.Warn("its tags are unknown, as it lists none in status.artifacts: look for them in the stream")
	}
	return nil
}
