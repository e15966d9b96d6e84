package soak

import (
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/notify"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/prune"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

// A cronJob runs as often as the rendered one, but leaves out a run that would repeat a good one: if nothing in
// wakesFor has been touched since that began, and it has not rested for long.
type cronJob struct {
	kind     string
	spec     podSpec
	wakesFor []string
	rest     time.Duration
	// isNeeded, if set, cuts the rest short.
	isNeeded func() bool
	work     func(pod, podSpec) error
	// mayOverlap is set if two runs at once must do no harm. Kubernetes can start two for one tick.
	mayOverlap bool

	running bool
	lastRun time.Time
	lastErr error
}

func (w *world) scheduleCronJobs() {
	promoter := &cronJob{
		kind: "promoter", spec: w.podOf("promote-accepted"), work: promoteAccepted, rest: day, mayOverlap: true,
		isNeeded: func() bool { return w.dueForPromotion() != nil }, wakesFor: []string{"releasepayloads", "trouble"},
	}
	watcher := &cronJob{
		kind: "watcher", spec: w.podOf("watch-stream"), work: watchStream, rest: 6 * time.Hour, isNeeded: w.hasNews,
		wakesFor: []string{"pipelineruns", "trouble"},
	}
	pruner := &cronJob{kind: "pruner", spec: w.podOf("prune-nightlies"), work: pruneNightlies}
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
	name := time.Now().UTC().Format("01-02 15:04")
	work := func(r *run) error {
		err := job.work(r.pod(0), job.spec)
		w.locked(func() {
			if err != nil && !r.disturbed && w.ctx.Err() == nil {
				w.violated(4, "%s failed, though nothing was wrong: %v", r.name, err)
			}
		})
		return err
	}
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

// clients are those of a CronJob's pod.
func (s podSpec) clients(in pod) (konflux *kube.Client, source stream.Source) {
	named := tasktest.Must(imagestream.ParseRef(s.args["imagestream"]))
	return in.connect("konflux", in.accounts[s.account]), in.source(in.mount(s.secret), named)
}

func promoteAccepted(in pod, spec podSpec) error {
	job := promote.Job{Plan: inTenant(spec.args["releasePlan"]), Secret: spec.secret, Git: in.gitClient()}
	job.Konflux, job.Source = spec.clients(in)
	_, err := job.Run(in.ctx)
	if err == nil {
		in.locked(func() { in.checkNothingIsDue(in.run) })
	}
	return err
}

func watchStream(in pod, spec podSpec) error {
	examiner := doctor.Doctor{
		Namespace: namespace, Plan: spec.args["releasePlan"], NoSecrets: true, OwnSecret: spec.secret,
		Git: in.gitClient(), IgnorePaths: strings.Split(spec.args["ignorePaths"], ","),
	}
	examiner.Konflux, examiner.Source = spec.clients(in)
	_, err := notify.Watcher{
		Doctor: examiner, State: inTenant("watch-stream"), Registry: in.images(), Network: in.network,
		Webhook: tasktest.Must(notify.ParseHook("https://webhook.invalid/secret")),
	}.Run(in.ctx)
	if err == nil {
		in.locked(func() { in.lastText = "" })
	}
	return err
}

func pruneNightlies(in pod, spec podSpec) error {
	konflux, source := spec.clients(in)
	job := prune.Job{Source: source, OlderThan: prune.DefaultAge}
	others, unknown := prune.OtherDestinations(in.ctx, konflux, namespace, source.Imagestream)
	_ = job.RecordExpiry(in.ctx, konflux, inTenant(spec.secret))
	_, err := job.RunWith(in.ctx, others...)
	if err == nil && unknown == nil {
		in.locked(in.checkPruned)
	}
	return err
}
