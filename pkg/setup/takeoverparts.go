package setup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

var cronJobs = kube.Resource[batchv1.CronJob]{Group: "batch", Version: "v1", Resource: "cronjobs"}

// takeOverParts turns on the optional parts that the tenant has.
func (s *search) takeOverParts(ctx context.Context) error {
	c := s.config
	if err := s.takeOverRollout(ctx); err != nil {
		return err
	}
	jobs, err := cronJobs.List(ctx, s.Konflux, c.Namespace, "")
	if apierrors.IsForbidden(err) {
		return s.guessParts(ctx)
	}
	if err != nil {
		return fmt.Errorf("listing the CronJobs in %s: %w", c.Namespace, err)
	}
	for _, job := range jobs {
		pod := job.Spec.JobTemplate.Spec.Template.Spec
		if len(pod.Containers) != 1 {
			continue
		}
		args := flagsIn(pod.Containers[0].Args)
		stream := cmp.Or(args["imagestream"], "hypershift/hypershift-operator-main-nightly")
		if !slices.ContainsFunc(c.Components, func(other Component) bool { return other.Stream == stream }) {
			continue
		}
		switch pod.Containers[0].Name {
		case pruneTask:
			isDry, _ := strconv.ParseBool(args["dryrun"])
			delete(args, "dryrun")
			if c.Prune.Options.Timing = s.timingOf(job, args, &c.Prune.Options); isDry {
				c.Prune.Options.Suspend = true
				s.note("the CronJob %s only makes dry runs, so prune is suspended", job.Name)
			}
		case watchTask:
			c.Watch.On = true
			c.Watch.Options.Timing = s.timingOf(job, args, &c.Watch.Options)
		case promoteTask:
			c.Promote.On = true
			c.Promote.Options.Timing = s.timingOf(job, args, &c.Promote.Options)
			err = s.takeOverPromotion(ctx, path.Base(args["releaseplan"]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// flagsIn reads arguments in each form that a task takes: --name=value, --name value, and --name for true.
func flagsIn(args []string) map[string]string {
	flags := map[string]string{}
	for i, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		switch {
		case !strings.HasPrefix(name, "--"):
			continue
		case !hasValue && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--"):
			value = args[i+1]
		case !hasValue:
			value = "true"
		}
		flags[flagKey(name)] = value
	}
	return flags
}

// flagKey is the same for a flag and its alias, such as dryRun and dry-run.
func flagKey(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "")) }

// timingOf also sets options, which is a pointer, from a CronJob's arguments.
func (s *search) timingOf(job batchv1.CronJob, args map[string]string, options any) (timing Timing) {
	others := maps.Clone(args)
	for param, field := range paramsOf(options) {
		if value := args[flagKey(param)]; value != "" && field.Kind() == reflect.Slice {
			field.Set(reflect.ValueOf(strings.Split(value, ",")))
		} else if value != "" {
			field.SetString(value)
		}
		delete(others, flagKey(param))
	}
	for _, rendered := range []string{"imagestream", "releasePlan", "ci-cluster-credentials-secret"} {
		delete(others, flagKey(rendered))
	}
	container := job.Spec.JobTemplate.Spec.Template.Spec.Containers[0]
	for _, arg := range container.Args {
		name, _, _ := strings.Cut(arg, "=")
		if _, isLeft := others[flagKey(name)]; isLeft && strings.HasPrefix(name, "--") {
			s.note("the argument %s of the CronJob %s is left out, as the file has no key for it", name, job.Name)
		}
	}
	task := container.Name
	if job.Name != task {
		s.note("the CronJob %s will be called %s: delete the old one when you switch", job.Name, task)
	}
	if job.Spec.Schedule != usualSchedules[task] {
		timing.Schedule = job.Spec.Schedule
	}
	timing.Suspend = job.Spec.Suspend != nil && *job.Spec.Suspend
	return timing
}

// guessParts goes by the Secrets of the parts, for a user who may not see CronJobs.
func (s *search) guessParts(ctx context.Context) error {
	c := s.config
	var errs []error
	has := func(purpose string) bool {
		return slices.ContainsFunc([]string{account.All[purpose].Secret, c.secretOf(purpose).Name}, func(name string) bool {
			_, err := account.Read(ctx, s.Konflux, c.inTenant(name))
			errs = append(errs, err)
			return err == nil
		})
	}
	c.Watch.On, c.Promote.On = has(account.Watcher), c.Rollout != nil && has(account.Promoter)
	s.note("the CronJobs may not be listed, so prune, watch and promote are guessed from the Secrets: " +
		"compare them with your GitOps repository, and copy any arguments that you had changed")
	return outageAmong(errs...)
}

// takeOverPromotion is for the plan that a promoter releases by.
func (s *search) takeOverPromotion(ctx context.Context, name string) (err error) {
	c := s.config
	if c.Rollout != nil && name == c.Named().PromotionPlan {
		return nil
	}
	i := slices.IndexFunc(s.plans, func(plan konflux.ReleasePlan) bool { return plan.Name == name })
	if i < 0 || c.Rollout != nil {
		c.Promote = Part[Promote]{}
		s.note("promotion is left out, as its plan %s is missing or is not the rollout's: keep that CronJob yourself", name)
		return nil
	}
	plan, options := s.plans[i], &c.Promote.Options
	if options.Admission = plan.Labels[admissionLabel]; options.Admission == "" {
		admission, err := plan.Admission(ctx, s.Konflux)
		if err != nil {
			return fmt.Errorf("finding the admission to which nightlies are promoted: %w", err)
		}
		options.Admission = admission.Name
	}
	if plan.Spec.Target != c.Admission().Namespace {
		options.Target = plan.Spec.Target
	}
	return s.takeOverPromotionPlan(ctx, plan)
}

func (s *search) takeOverPromotionPlan(ctx context.Context, plan konflux.ReleasePlan) (err error) {
	s.config.Names.PromotionPlan = plan.Name
	s.config.Patches.PromotionPlan, err = s.restOf(ctx, whole(konflux.ReleasePlans), kube.RefOf(&plan), ofPromotionPlan)
	return err
}

func (s *search) takeOverRollout(ctx context.Context) error {
	c := s.config
	found, err := konflux.Admissions.Select(ctx, s.Konflux, c.Admission().Namespace, "", func(a *konflux.Admission) bool {
		lists := slices.Contains(a.Spec.Applications, c.Application) ||
			slices.Contains(a.Spec.ComponentGroups, c.ComponentGroup)
		return lists && a.Spec.Origin == c.Namespace && a.Rollout() != nil
	})
	if err != nil || len(found) == 0 {
		return err
	}
	admission, names := &found[0], c.Named()
	isAlike := admission.Spec.Policy == names.Policy && admission.Spec.Pipeline.ServiceAccountName == names.ServiceAccount
	if len(found) > 1 || !isAlike || !c.isHyperShift() {
		s.note("the rollout is left out, so keep its admission yourself: the file can hold one, for HyperShift, " +
			"with the nightly's policy and service account")
		return nil
	}
	c.Rollout, c.Names.RolloutAdmission = new(Rollout), admission.Name
	if err := s.takeOverFleet(ctx, admission); err != nil {
		return err
	}
	c.Patches.RolloutAdmission, err = s.restOf(ctx, whole(konflux.Admissions), kube.RefOf(admission), ofRolloutAdmission)
	if err != nil {
		return err
	}
	for _, plan := range s.plans {
		if _, isAnother := plan.Match(found); isAnother == nil && plan.Name != names.Plan {
			return s.takeOverPromotionPlan(ctx, plan)
		}
	}
	return nil
}

func (s *search) takeOverFleet(ctx context.Context, admission *konflux.Admission) error {
	c, old := s.config, admission.Rollout()
	if err := document.Decode(old.Settings, &c.Rollout.Settings); err != nil {
		return fmt.Errorf("reading the data of ReleasePlanAdmission %s: %w", admission.Name, err)
	}
	delete(c.Rollout.Settings, "imagestream")
	i := slices.IndexFunc(c.Components, func(other Component) bool { return other.Stream == old.Imagestream })
	if i >= 0 && (c.Operator() == nil || c.Operator().Name != c.Components[i].Name) {
		c.Rollout.Settings["component"] = valueOf(c.Components[i].Name)
	}
	if err := s.findSelectable(ctx); err != nil {
		return err
	}
	given := gjson.GetBytes(admission.Spec.Pipeline.Timeouts, "tasks").Str
	if allowed, _ := time.ParseDuration(given); allowed > c.rolloutTime() {
		c.Rollout.Timeout = Duration(given)
	}
	return nil
}

// findSelectable asks the hub which clusters the waves have now. Without a login there, it uses the rollout's own.
func (s *search) findSelectable(ctx context.Context) error {
	c := s.config
	settings := c.Fleet()
	if c.Rollout.Selectable = s.Selectable; len(s.Selectable) > 0 || !selects(settings) {
		return nil
	}
	hub, err := s.Hub, error(nil)
	if hub == nil && !s.Saved {
		var kubeconfig []byte
		if kubeconfig, err = account.Read(ctx, s.Konflux, c.secretOf(account.Hub)); err == nil {
			hub, err = account.Connect(kubeconfig, s.Git.Network)
		}
	}
	const ask = "a wave has a selector, and each cluster needs a Role on the hub: give --hub-context, or each --cluster"
	if hub == nil || err != nil {
		return mustAsk(ask)
	}
	layout, err := settings.Layout(ctx, hub)
	if err != nil {
		return fmt.Errorf("%w; %w", err, mustAsk(ask))
	}
	c.Rollout.Selectable = layout.Clusters()
	return nil
}
