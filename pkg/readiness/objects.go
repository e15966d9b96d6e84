package readiness

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/setup"
)

func (p *proof) checkObjects(ctx context.Context) {
	p.add("objects "+setup.Accounts, p.compare(ctx, p.Konflux, setup.Accounts).part())
	p.add("objects "+setup.Konflux, p.checkKonflux(ctx))
	if p.isBeforeSwitch() {
		p.warnOfLostNightlies()
	} else {
		p.warnOfLeftovers(ctx)
	}
	if plans, err := konflux.ReleasePlans.List(ctx, p.Konflux, p.config.Namespace, ""); err == nil {
		for _, rival := range p.config.Rivals(plans) {
			p.add("other plans", part(Warning, "%s", rival))
		}
	}
	if p.config.Promote.On && p.config.Rollout == nil {
		p.add("promotion", p.checkOwnAdmission(ctx))
	}
	p.add("objects "+setup.CI, p.compare(ctx, p.CI, setup.CI).part())
	if p.config.Rollout != nil {
		p.add("objects "+setup.Hub, p.compare(ctx, p.Hub, setup.Hub).part())
		p.add("objects "+setup.Hosting, p.checkHosting(ctx))
	}
}

func (p *proof) checkKonflux(ctx context.Context) Part {
	var err error
	p.live, err = konflux.Admissions.Get(ctx, p.Konflux, p.config.Admission())
	if err != nil && !apierrors.IsNotFound(err) {
		return part(Unknown, "reading ReleasePlanAdmission %s: %v", p.config.Admission(), err).
			remedy("run this again, as someone who may read it")
	}
	found := p.compare(ctx, p.Konflux, setup.Konflux)
	isAdmission := func(d difference) bool { return d.kind == "ReleasePlanAdmission" && d.ref == p.config.Admission() }
	p.isAsRendered = p.live != nil && found.outage == nil && !slices.ContainsFunc(found.differences, isAdmission)
	switch {
	case p.isBeforeSwitch() && found.outage == nil:
		return part(Waiting, "the admission has not been switched yet").
			remedy("if nothing else is broken, apply %s/", setup.Konflux)
	case p.live != nil && p.live.Blocks() && len(found.differences) == 0 && found.outage == nil:
		return part(Warning, "the admission blocks every Release").remedy("take its label block-releases off")
	}
	return found.part()
}

// checkOwnAdmission is for the one that is not rendered. A promotion that it does not admit is not made again.
func (p *proof) checkOwnAdmission(ctx context.Context) Part {
	ref, plan := p.config.PromotionAdmission(), new(konflux.ReleasePlan)
	for _, object := range setup.Objects(p.rendered, setup.Konflux) {
		if object.GetKind() == "ReleasePlan" && object.GetName() == p.config.Named().PromotionPlan {
			_ = document.Convert(object, plan) // We have rendered it.
		}
	}
	admissions, err := plan.Candidates(ctx, p.Konflux)
	switch {
	case apierrors.IsForbidden(err):
		return part(Unseen, "you may not read ReleasePlanAdmission %s", ref).remedy("ask its owner to admit your application")
	case err != nil:
		return part(Unknown, "%v", err).remedy("run this again")
	}
	if _, err := plan.Match(admissions); err != nil {
		return part(Broken, "%v", err).remedy("name an admission of your application in promote.admission")
	}
	return part(OK, "ReleasePlanAdmission %s admits the promotions", ref)
}

// warnOfLostNightlies names each stream that the switch would leave. The dry run and the rehearsal would not show it.
func (p *proof) warnOfLostNightlies() {
	destinations := p.live.Destinations()
	for _, name := range slices.Sorted(maps.Keys(destinations)) {
		stream, component := destinations[name], p.config.Component(name)
		if stream != "" && (component == nil || component.Stream != stream) {
			p.add("mapping", part(Warning, "after the switch, %s gets no more nightlies of %s", stream, name).
				remedy("if it should, put that under components in the file"))
		}
	}
}

// warnOfLeftovers names each CronJob that runs although the file has turned it off. Applying deletes nothing.
func (p *proof) warnOfLeftovers(ctx context.Context) {
	cronJobs := kube.Resource[batchv1.CronJob]{Group: "batch", Version: "v1", Resource: "cronjobs"}
	for _, ref := range p.Renderer.TurnedOff() {
		if job, err := cronJobs.Get(ctx, p.Konflux, ref); err == nil && (job.Spec.Suspend == nil || !*job.Spec.Suspend) {
			p.add("leftovers", part(Warning, "the CronJob %s still runs, though the file has it off", ref).
				remedy("delete it, or turn it on in the file"))
		}
	}
}

// checkHosting looks at the clusters for which the user has a context.
func (p *proof) checkHosting(ctx context.Context) Part {
	logins, err := p.Hosting.ConnectEach(p.Network, p.config.Clusters())
	if err != nil || len(logins) == 0 {
		return p.compare(ctx, nil, setup.Hosting).part()
	}
	all := comparison{dir: setup.Hosting}
	var mutex sync.Mutex
	_ = parallel.Each(slices.Sorted(maps.Keys(logins)), rollout.AtOnce, func(name string) error {
		one := p.compare(ctx, logins[name], setup.Hosting)
		mutex.Lock()
		defer mutex.Unlock()
		all.same, all.unseen, all.outage = all.same+one.same, all.unseen+one.unseen, cmp.Or(all.outage, one.outage)
		for _, d := range one.differences {
			d.how += " on " + name
			all.differences = append(all.differences, d)
		}
		return nil
	})
	return all.part()
}

// A comparison is of a directory's objects with a cluster's.
type comparison struct {
	dir          string
	same, unseen int
	differences  []difference
	outage       error
}

type difference struct {
	kind string
	ref  kube.Ref
	how  string
}

// compare sees nothing if cluster is nil.
func (p *proof) compare(ctx context.Context, cluster *kube.Client, dir string) comparison {
	objects, found := setup.Objects(p.rendered, dir), comparison{dir: dir}
	if cluster == nil {
		found.unseen = len(objects)
		return found
	}
	var mutex sync.Mutex
	compareOne := func(ctx context.Context, wanted *unstructured.Unstructured) error {
		resource, _ := meta.UnsafeGuessKindToResource(wanted.GroupVersionKind())
		live, err := kube.Resource[unstructured.Unstructured](resource).Get(ctx, cluster, kube.RefOf(wanted))
		mutex.Lock()
		defer mutex.Unlock()
		return found.note(wanted, live, err)
	}
	_ = parallel.UntilFailure(ctx, objects, rollout.AtOnce, compareOne) // found has the failure.
	return found
}

func (c *comparison) note(wanted, live *unstructured.Unstructured, err error) error {
	how := "is missing"
	switch {
	case apierrors.IsForbidden(err):
		c.unseen++
		return nil
	case err == nil:
		field := differingField(wanted.Object, live.Object, nil)
		if how = "differs in " + field; field == "" {
			c.same++
			return nil
		}
	case !apierrors.IsNotFound(err):
		c.outage = cmp.Or(c.outage, fmt.Errorf("reading %s %s: %w", wanted.GetKind(), wanted.GetName(), err))
		return err
	}
	c.differences = append(c.differences, difference{wanted.GetKind(), kube.RefOf(wanted), how})
	return nil
}

func (c comparison) part() Part {
	var differences []string
	for _, d := range c.differences {
		differences = append(differences, fmt.Sprintf("%s %s %s", d.kind, strings.TrimPrefix(d.ref.String(), "/"), d.how))
	}
	slices.Sort(differences)
	switch {
	case len(differences) > 0:
		return part(Broken, "%s", words.List(differences)).remedy("apply %s/, or put the change in the file", c.dir)
	case c.outage != nil:
		return part(Unknown, "%v", c.outage).remedy("check your login there, and run this again")
	case c.same == 0:
		return part(Unseen, "you have no login or no right to read them").remedy("the other parts prove them by their use")
	case c.unseen > 0:
		return part(OK, "%d are as rendered, and you may not read the other %d", c.same, c.unseen)
	}
	return part(OK, "all %d are as rendered", c.same)
}

// differingField returns the path of the first field in which live is not as wanted, or "". Servers and controllers add
// fields, so live may have more, but not where a field would change what is published or who may do what.
func differingField(wanted, live any, path []string) string {
	here := strings.Join(path, ".")
	switch wanted := wanted.(type) {
	case map[string]any:
		live, _ := live.(map[string]any)
		keys := slices.Collect(maps.Keys(wanted))
		if strings.HasPrefix(here+".", "spec.data.") || strings.HasPrefix(here, "rules.") {
			keys = slices.AppendSeq(keys, maps.Keys(live))
		}
		if here == "spec" && live["suspend"] == true {
			keys = append(keys, "suspend")
		}
		slices.Sort(keys)
		for _, key := range keys {
			if field := differingField(wanted[key], live[key], append(path, key)); field != "" {
				return field
			}
		}
	case []any:
		live, _ := live.([]any)
		if here == "secrets" { // OpenShift links more to a service account.
			live = slices.DeleteFunc(slices.Clone(wanted), func(ours any) bool {
				return !slices.ContainsFunc(live, func(item any) bool { return reflect.DeepEqual(ours, item) })
			})
		}
		if len(live) != len(wanted) {
			return here
		}
		for i := range wanted {
			if field := differingField(wanted[i], live[i], append(path, fmt.Sprint(i))); field != "" {
				return field
			}
		}
	default:
		if !reflect.DeepEqual(wanted, live) {
			return here
		}
	}
	return ""
}
