package konflux

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

const (
	labelAdmission = "release.appstudio.openshift.io/releasePlanAdmission"
	// release-service reads one config, of a fixed name, from its own namespace.
	usualConfig = "release-service/release-service-config"
)

// References are the five params that release-service gives a managed pipeline. A task embeds them in its own.
type References struct {
	// Release is a param of every task, so package task declares it, and calls SetRelease.
	Release     string `kong:"-"`
	ReleasePlan string `name:"releasePlan" help:"The ReleasePlan, as namespace/name."`
	Admission   string `name:"releasePlanAdmission" help:"The ReleasePlanAdmission, as namespace/name."`
	Config      string `name:"releaseServiceConfig" help:"The ReleaseServiceConfig, as namespace/name."`
	Snapshot    string `name:"snapshot" help:"The Snapshot, as namespace/name."`
}

// SetRelease sets Release.
func (r *References) SetRelease(release string) { r.Release = release }

// Params returns them by the names of their params.
func (r References) Params() map[string]string {
	return map[string]string{
		"release": r.Release, "releasePlan": r.ReleasePlan, "releasePlanAdmission": r.Admission,
		"releaseServiceConfig": r.Config, "snapshot": r.Snapshot,
	}
}

type refs struct {
	release, plan, admission, config, snapshot kube.Ref
}

// parse reads the five references. phrase begins the error for a bad one: each of Konflux's tasks has its own.
func (r References) parse(phrase string) (parsed refs, err error) {
	for _, param := range []struct {
		name, text string
		ref        *kube.Ref
	}{
		{"release", r.Release, &parsed.release},
		{"releasePlan", r.ReleasePlan, &parsed.plan},
		{"releasePlanAdmission", r.Admission, &parsed.admission},
		{"releaseServiceConfig", r.Config, &parsed.config},
		{"snapshot", r.Snapshot, &parsed.snapshot},
	} {
		*param.ref, err = kube.ParseRef(param.text)
		if err != nil {
			return parsed, reason.BadReferences.Errorf("",
				"%s, got '%s' for the param %s", phrase, param.text, param.name)
		}
	}
	return parsed, nil
}

// FindReferences returns the params that release-service would give the pipeline of a Release.
func FindReferences(ctx context.Context, cluster *kube.Client, ref kube.Ref) (References, error) {
	release, err := Releases.Get(ctx, cluster, ref)
	if err != nil {
		return References{}, fmt.Errorf("reading Release %s: %w", ref, err)
	}
	planRef := kube.Ref{Namespace: ref.Namespace, Name: release.Spec.ReleasePlan}
	plan, err := ReleasePlans.Get(ctx, cluster, planRef)
	if err != nil {
		return References{}, fmt.Errorf("reading ReleasePlan %s: %w", planRef, err)
	}
	admission, err := plan.Admission(ctx, cluster)
	if err != nil {
		return References{}, err
	}
	return References{
		Release: ref.String(), ReleasePlan: planRef.String(), Admission: kube.RefOf(admission).String(),
		Config: usualConfig, Snapshot: ref.Namespace + "/" + release.Spec.Snapshot,
	}, nil
}

// Match picks the admission that admits p, by release-service's rules and with its words for a failure.
func (p *ReleasePlan) Match(admissions []Admission) (*Admission, error) {
	if !p.HasTarget() {
		return nil, fmt.Errorf("ReleasePlan %s has no target, so it has no admission and publishes no nightly", p.Name)
	}
	var matches []*Admission
	var names []string
	for i := range admissions {
		a := &admissions[i]
		if a.admits(p) {
			matches = append(matches, a)
			names = append(names, a.Name)
		}
	}
	where := fmt.Sprintf("in namespace (%s) with the origin (%s) for '%s'", p.Spec.Target, p.Namespace, p.group())
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return nil, fmt.Errorf("multiple ReleasePlanAdmissions found %s: %s", where, words.List(names))
	case p.Labels[labelAdmission] != "":
		return nil, fmt.Errorf("no ReleasePlanAdmission found %s: the plan's label asks for %s",
			where, p.Labels[labelAdmission])
	}
	return nil, fmt.Errorf("no ReleasePlanAdmission found %s", where)
}

// group is the name of the plan's application or component group. A plan has only one of the two.
func (p *ReleasePlan) group() string { return cmp.Or(p.Spec.Application, p.Spec.ComponentGroup) }

func (a *Admission) admits(plan *ReleasePlan) bool {
	if a.Namespace != plan.Spec.Target || a.Spec.Origin != plan.Namespace {
		return false
	}
	if name := plan.Labels[labelAdmission]; name != "" {
		return a.Name == name
	}
	return slices.Contains(a.Spec.Applications, plan.group()) || slices.Contains(a.Spec.ComponentGroups, plan.group())
}
