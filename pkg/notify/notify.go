// Package notify tells people when a stream of nightlies breaks, when it mends, and when a nightly is rejected.
//
// It compares doctor's report with what it has told before, which it keeps in a ConfigMap. A message is stored there
// before it is sent and removed afterwards, so none is lost. One whose answer is lost can come twice.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
)

// Watcher is one look at a stream, and at the other destinations of its admission.
// It needs Doctor, State, Webhook and Registry.
type Watcher struct {
	// Doctor must name the imagestream.
	Doctor doctor.Doctor
	// State names the ConfigMap, on the doctor's Konflux cluster.
	State   kube.Ref
	Webhook Hook
	// JSON sends each message with the whole report, instead of in Slack's form.
	JSON bool
	// Heartbeat, if set, is called after a complete run.
	Heartbeat Hook
	// OutageAfter is how long something may be impossible to check before that is told; an hour if zero.
	OutageAfter time.Duration
	// Registry gives the commit of a nightly whose tag does not.
	Registry *registry.Client
	Network  network.Policy
	Log      logrus.FieldLogger
}

// Outcome is what one run found and did.
type Outcome struct {
	Report doctor.Links
	Sent   int
}

// Run examines the stream and sends what is due. A broken stream is no error: an error means that people may not know.
func (w Watcher) Run(ctx context.Context) (outcome Outcome, err error) {
	fields := jobspec.Required{
		"Doctor.Konflux": w.Doctor.Konflux != nil, "Doctor.Source.Imagestream": w.Doctor.Source.Imagestream.Name != "",
		"State": w.State.Name != "", "Webhook": w.Webhook.address != nil, "Registry": w.Registry != nil,
	}
	if err := fields.Check("notify.Watcher"); err != nil {
		return outcome, err
	}
	w.Log = jobspec.Logger(w.Log)
	w.OutageAfter = cmp.Or(w.OutageAfter, time.Hour)
	if w.Doctor.Now == nil {
		w.Doctor.Now = time.Now
	}
	store := &store{cluster: w.Doctor.Konflux, ref: w.State, log: w.Log}
	told, err := store.load(ctx, w.Doctor.Source.Imagestream.String())
	if err != nil {
		return outcome, err
	}
	found, notExamined := w.examine(ctx)
	report := found.Links
	if errors.Is(notExamined, konflux.ErrWhichPlan) {
		// Anyone in the tenant can add a plan, and that must not silence the watcher.
		report = doctor.Links{{Name: doctor.LinkPlan, State: doctor.Unknown, Message: notExamined.Error()}}
	} else if notExamined != nil {
		return outcome, notExamined
	}
	outcome.Report = report

	now := w.Doctor.Now().UTC().Truncate(time.Second)
	told.noteLinks(report, now, w.OutageAfter, cmp.Or(w.Doctor.URL, w.Doctor.Source.Controller, w.Doctor.Konflux.Server()))
	told.noteWarnings(report)
	told.noteHolds(report)
	w.queueRejections(ctx, told, found.Streams)
	if err := cmp.Or(ctx.Err(), store.save(ctx, told)); err != nil {
		return outcome, err
	}
	if outcome.Sent, err = w.deliver(ctx, store, told, report, now); err != nil {
		return outcome, err
	}
	if notExamined != nil || w.Heartbeat.address == nil {
		return outcome, notExamined
	}
	if err := w.Heartbeat.call(ctx, w.Network, http.MethodGet, nil); err != nil {
		return outcome, fmt.Errorf("calling the heartbeat: %w", err)
	}
	return outcome, nil
}

// These limits are in request timeouts. The sample's CronJob is killed after twenty, and nothing has been
// stored or sent until these have passed.
const (
	requestsToExamine  = 10
	requestsForDetails = 3
)

func (w Watcher) timeFor(requests time.Duration) time.Duration {
	return requests * cmp.Or(w.Network.Timeout, 30*time.Second)
}

// examine has a time limit. Links that it did not reach are unknown, as in any other outage.
func (w Watcher) examine(ctx context.Context) (doctor.Report, error) {
	limit := w.timeFor(requestsToExamine)
	limited, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the %s for all checks have passed", limit))
	defer cancel()
	report, err := w.Doctor.Examine(limited)
	if errors.Is(err, context.DeadlineExceeded) {
		err = ctx.Err()
	}
	return report, err
}

// deliver sends the stored messages in order, and stops at the first that fails.
func (w Watcher) deliver(
	ctx context.Context, store *store, told *state, report doctor.Links, now time.Time,
) (sent int, _ error) {
	for len(told.Outbox) > 0 {
		next := told.Outbox[0]
		about := cmp.Or(next.Stream, told.Stream)
		body := next.forSlack(about)
		if w.JSON {
			body = next.withReport(about, report)
		}
		if err := w.Webhook.call(ctx, w.Network, http.MethodPost, body); err != nil {
			return sent, fmt.Errorf("posting to the webhook, which the next run tries again: %w", err)
		}
		w.Log.Infof("Sent: %s", next.Title)
		sent++
		told.Outbox = told.Outbox[1:]
		if next.Event == reminderEvent {
			told.Alarmed = now // One that was held up must not be followed at once by the next.
		}
		if err := store.save(ctx, told); err != nil {
			return sent, err
		}
	}
	return sent, nil
}
