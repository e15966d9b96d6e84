package task

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

// The record is only advice, so a Konflux that does not answer holds a task up for no longer than this.
const timeToRecord = 10 * time.Second

// recordOutcome keeps the ERROR line on the Release, or clears an earlier one if failure is nil. It reads the
// arguments itself, since the failure may be that they could not be parsed.
func (s Spec) recordOutcome(ctx context.Context, args []string, log logrus.FieldLogger, failure error) {
	release, err := kube.ParseRef(valueIn(args, "release"))
	run := konflux.TaskRun{
		Release: release, PipelineRun: valueIn(args, "pipelineRun"), Task: cmp.Or(valueIn(args, "pipelineTask"), s.Name),
	}
	if err != nil || run.PipelineRun == "" {
		return
	}
	if failure != nil {
		failure = reason.With(errors.New(SafeLine(joinLines(failure.Error()))), reasonOf(failure))
	}
	ctx, cancel := context.WithTimeout(ctx, timeToRecord)
	defer cancel()
	roots, _ := trustedRoots(valueIn(args, "caCertPath")) // The failure may be that the bundle is bad.
	cluster, err := kube.Kubeconfig{}.Connect(network.Policy{Timeout: timeToRecord / 4, RootCAs: roots})
	if err == nil {
		err = run.Record(ctx, cluster, failure)
	}
	if err != nil && failure != nil && !errors.Is(err, konflux.ErrNotItsRun) {
		log.Warnf("the cause of this failure is not recorded on Release %s: %v", release, err)
	}
}

// reasonOf adds the reasons that the exit code gives.
func reasonOf(failure error) reason.Reason {
	why := reason.Of(failure)
	switch code := exit.Code(failure); {
	case code == exit.Usage:
		return reason.Reason{Code: reason.Usage}
	case code == exit.Unavailable && why.Code == "":
		return reason.Reason{Code: reason.Outage}
	}
	return why
}

// logReason shows the reason of a refusal also where there is no Release to keep it. The other exit codes say as much
// themselves.
func (s Spec) logReason(log logrus.FieldLogger, failure error) {
	standalone := s.Standalone != nil && s.Standalone()
	if code := reason.Of(failure).Code; code != "" && exit.Code(failure) == exit.Failed && !standalone {
		log.Infof("Reason: %s", code)
	}
}

// BadParam gives err the reason bad-param, unless it is nil or has a reason. name may be "" if several are at fault.
func BadParam(name string, err error) error { return reason.BadParam.Default(name, err) }

// BadSettings is BadParam for the task's settings.
func (e *Env) BadSettings(err error) error { return reason.BadSettings.Default(e.line.spec.Name, err) }

// RecordExpiries notes on a Release when the task's credentials expire, if this is that Release's own run. It is only
// advice, so it cannot fail.
func (e *Env) RecordExpiries(ctx context.Context, release *konflux.Release, expiries konflux.Expiries) {
	if len(expiries) > 0 {
		e.recordAdvice(ctx, release, "When the credentials expire", expiries.Artifacts())
	}
}

// RecordHolds is RecordExpiries for the clusters that a rollout has found held.
func (e *Env) RecordHolds(ctx context.Context, release *konflux.Release, holds konflux.Holds) {
	e.recordAdvice(ctx, release, "Which clusters are held", holds.Artifacts())
}

func (e *Env) recordAdvice(ctx context.Context, release *konflux.Release, what string, artifacts json.RawMessage) {
	if e.PipelineRun == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeToRecord)
	defer cancel()
	cluster, err := kube.Kubeconfig{}.Connect(network.Policy{Timeout: timeToRecord / 4, RootCAs: e.Network.RootCAs})
	if err == nil {
		err = release.RecordArtifacts(ctx, cluster, e.PipelineRun, artifacts)
	}
	if err != nil && !errors.Is(err, konflux.ErrNotItsRun) {
		e.Log.Infof("%s is not recorded on Release %s: %v", what, release.Name, err)
	}
}
