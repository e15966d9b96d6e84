package soak

import (
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/notify"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/prune"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A cronJob runs as often as its sample, but leaves out a run that would repeat a good one: if nothing in wakesFor has
// been touched since that began, and it has not rested for long.
type cronJob struct {
	kind     string
	wakesFor []string
	rest     time.Duration
	// isNeeded, if set, cuts the rest short.
	isNeeded func() bool
	work     func(pod) error
	// mayOverlap is set if two runs at once must do no harm. Kubernetes can start two for one tick.
	mayOverlap bool

	running bool
	lastRun time.Time
	lastErr error
}

func (w *world) scheduleCronJobs() {
	promoter := &cronJob{
		kind: "promoter", work: promoteAccepted, rest: day, mayOverlap: true,
		wakesFor: []string{"releasepayloads", "trouble"},
	}
	watcher := &cronJob{
		kind: "watcher", work: watchStream, rest: 3 * time.Hour, isNeeded: w.hasNews,
		wakesFor: []string{"releasepayloads", "pipelineruns", "trouble"},
	}
	pruner := &cronJob{kind: "pruner", work: pruneNightlies}
	w.promoter = promoter
	w.every(quarter, 0, func() { w.tick(promoter) })
	w.every(quarter, 0, func() { w.tick(watcher) })
	w.every(day, 37*time.Minute, func() { w.tick(pruner) })
}

func (w *world) tick(job *cronJob) {
	changed := slices.ContainsFunc(job.wakesFor, func(what string) bool { return w.touched[what].After(job.lastRun) })
	rested := time.Since(job.lastRun) > job.rest-time.Minute
	due := changed || rested || job.lastErr != nil || job.isNeeded != nil && job.isNeeded()
	// The first Snapshot is there before anybody sets up a CronJob.
	if !due || job.running || w.isDown("konflux") || w.newest == nil {
		return
	}
	job.running, job.lastRun = true, time.Now()
	name, work := time.Now().UTC().Format("01-02 15:04"), func(r *run) error { return job.work(r.pod(0)) }
	w.start(job.kind, name, 10*time.Minute, work, func(err error) { job.running, job.lastErr = false, err })
	if job.mayOverlap && w.unlucky(0.05, "overlap", name) {
		w.inflict("two promoters at once", name)
		w.start(job.kind, name+" again", 10*time.Minute, work, func(error) {})
	}
}

// hasNews reports whether time alone may have given the watcher something to tell.
func (w *world) hasNews() bool {
	isReminderDue := len(w.alarms) > 0 && time.Since(w.lastAlarm) > day-time.Minute
	return w.isBlindInSilence() || isReminderDue ||
		slices.ContainsFunc(w.stalls(), func(s stall) bool { return !w.alarms[s.link] })
}

func promoteAccepted(in pod) error {
	_, err := promote.Job{
		Konflux: in.connect("konflux", promoterInTenant), Plan: kube.Ref{Namespace: namespace, Name: promotionPlan},
		Source: in.source(promoterSecret), Secret: promoterSecret, Git: in.gitClient(),
	}.Run(in.ctx)
	return err
}

func watchStream(in pod) error {
	_, err := notify.Watcher{
		Doctor: doctor.Doctor{
			Konflux: in.connect("konflux", watcherInTenant), Namespace: namespace, Source: in.source(watcherSecret),
			NoSecrets: true, OwnSecret: watcherSecret, Git: in.gitClient(), IgnorePaths: []string{"docs/", "*.md"},
		},
		State:    kube.Ref{Namespace: namespace, Name: "watch-stream"},
		Webhook:  tasktest.Must(notify.ParseHook("https://webhook.invalid/secret")),
		Registry: in.images(), Network: in.network,
	}.Run(in.ctx)
	if err == nil {
		in.locked(func() { in.lastText = "" })
	}
	return err
}

func pruneNightlies(in pod) error {
	_, err := prune.Job{Source: in.source(prunerSecret), OlderThan: prune.DefaultAge}.Run(in.ctx)
	if err == nil {
		in.locked(in.checkPruned)
	}
	return err
}
