package setup

import (
	"cmp"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/kube"
)

// The tasks that run as CronJobs, which have their names.
const (
	pruneTask   = "prune-nightlies"
	watchTask   = "watch-stream"
	promoteTask = "promote-accepted"
)

var usualSchedules = map[string]string{pruneTask: "37 3 * * *", watchTask: "*/15 * * * *", promoteTask: "*/15 * * * *"}

// A cronJob is what tells one of the three from the others.
type cronJob struct {
	task, purpose string
	on            bool
	timing        Timing
	seconds       int64
	args          []string
}

func (r Renderer) cronJobs() []cronJob {
	c := r.Config
	watch, byPlan := c.Watching(), "--releasePlan="+c.Named().PromotionPlan
	watchArgs := argsOf(&watch)
	if c.promotes() && !r.Samples { // The watcher finds the nightly's plan itself, but might not know this one.
		watchArgs = append(watchArgs, byPlan)
	}
	return []cronJob{
		{pruneTask, account.Pruner, c.Prune.On, c.Prune.Options.Timing, 1800, argsOf(&c.Prune.Options)},
		{watchTask, account.Watcher, c.Watch.On, watch.Timing, 600, watchArgs},
		{promoteTask, account.Promoter, c.Promote.On, c.Promote.Options.Timing, 600,
			append(argsOf(&c.Promote.Options), byPlan)},
	}
}

// TurnedOff returns the CronJobs that the file does not want.
func (r Renderer) TurnedOff() (refs []kube.Ref) {
	for _, job := range r.cronJobs() {
		if !job.on {
			refs = append(refs, r.Config.inTenant(job.task))
		}
	}
	return refs
}

func (r Renderer) pod(job cronJob) (corev1.PodSpec, error) {
	c := r.Config
	// Each finds the other streams by the admission.
	args := append([]string{"--imagestream=" + c.StreamOf("")}, job.args...)
	if secret := c.secretOf(job.purpose).Name; secret != account.All[job.purpose].Secret {
		args = append(args, "--ci-cluster-credentials-secret="+secret)
	}
	task, err := r.Task(job.task)
	if err != nil {
		return corev1.PodSpec{}, err
	}
	pod, err := PodOf(task, args)
	if err != nil || r.Catalog == nil {
		return pod, err
	}
	if pod.Containers[0].Image = r.Catalog.Images[job.task]; pod.Containers[0].Image == "" {
		return pod, c.problem("catalog", "it has no image of %s", job.task)
	}
	return pod, nil
}

func (r Renderer) cronJob(job cronJob) (file, error) {
	if !job.on {
		return nil, nil
	}
	pod, err := r.pod(job)
	if err != nil {
		return nil, err
	}
	pod.ServiceAccountName, pod.RestartPolicy = account.All[job.purpose].Name, corev1.RestartPolicyNever
	container := &pod.Containers[0]
	container.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	for i, arg := range container.Args { // Kubernetes would read $(NAME) as a variable, and $$ as $.
		container.Args[i] = strings.ReplaceAll(arg, "$", "$$")
	}
	made := batchv1.CronJob{
		TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "CronJob"}, ObjectMeta: meta(r.Config.inTenant(job.task)),
		Spec: batchv1.CronJobSpec{
			Schedule: cmp.Or(job.timing.Schedule, usualSchedules[job.task]), ConcurrencyPolicy: batchv1.ForbidConcurrent,
		},
	}
	if job.timing.Suspend {
		made.Spec.Suspend = new(true)
	}
	made.Spec.JobTemplate.Spec = batchv1.JobSpec{
		BackoffLimit: new(int32(0)), ActiveDeadlineSeconds: &job.seconds, Template: corev1.PodTemplateSpec{Spec: pod},
	}
	return file{{comment: "A run that fails is not retried: the next one is the retry.", object: made}}, nil
}
