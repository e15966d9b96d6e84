package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
)

// ErrMustAsk matches the error of a Discovery that cannot find a fact, and says which flag gives it.
var ErrMustAsk = errors.New("it cannot be found")

func mustAsk(format string, args ...any) error { return question(fmt.Sprintf(format, args...)) }

type question string

func (q question) Error() string { return string(q) }

func (question) Is(target error) bool { return target == ErrMustAsk }

// A Discovery finds a team's facts in its tenant. It only reads.
type Discovery struct {
	Konflux *kube.Client
	Git     gitsource.Client
	// Saved is set if Konflux holds only what someone has saved, so that an object which it lacks may still exist.
	Saved bool

	// Given has what is known already: its Namespace, and perhaps its Catalog, Contexts, Application and Names.Plan.
	Given Config
	// Streams are by component. The key "" is for an application that has only one.
	Streams map[string]string
	// Branch takes the place of each repository's default branch.
	Branch string
	// Selectable are the clusters that a rollout's selectors may choose. If it is empty, Hub is asked.
	Selectable []string
	Hub        *kube.Client
}

// A search is one run of a Discovery.
type search struct {
	Discovery
	config *Config
	notes  []string
	plans  []konflux.ReleasePlan
}

func (s *search) note(format string, args ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, args...))
}

// Run returns the text of the file, and what its reader should know.
func (d Discovery) Run(ctx context.Context) (text []byte, notes []string, err error) {
	config := d.Given
	config.Format, config.Prune.On = format, true
	s := &search{Discovery: d, config: &config}
	if s.plans, err = konflux.ReleasePlans.List(ctx, d.Konflux, config.Namespace, ""); err != nil {
		return nil, nil, fmt.Errorf("listing the ReleasePlans in %s: %w", config.Namespace, err)
	}
	plan, admission, err := s.findNightlies(ctx)
	if err == nil && admission != nil {
		err = s.takeOver(ctx, plan, admission)
	}
	if err == nil {
		err = s.findComponents(ctx)
	}
	if err == nil && admission != nil {
		err = s.takeOverParts(ctx)
	} else if err == nil {
		err = s.startAfresh(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	if text, err = config.text(); err == nil {
		_, err = Parse(text)
	}
	if problem, isProblem := errors.AsType[*Problem](err); isProblem {
		err = fmt.Errorf("what was found or given for %s cannot work: %w", cmp.Or(problem.Key, FileName), problem.Err)
	}
	return text, s.notes, err
}

// findNightlies returns the admission that publishes nightlies already, or nil. It may have no plan yet.
func (s *search) findNightlies(ctx context.Context) (*konflux.ReleasePlan, *konflux.Admission, error) {
	c := s.config
	meant := slices.DeleteFunc(slices.Clone(s.plans), func(p konflux.ReleasePlan) bool {
		return (c.Application != "" && p.Spec.Application != c.Application) || (c.Names.Plan != "" && p.Name != c.Names.Plan)
	})
	var plans []*konflux.ReleasePlan
	var admissions []*konflux.Admission
	var names []string
	for _, plan := range meant {
		admission, err := plan.Admission(ctx, s.Konflux)
		switch {
		case errors.Is(err, network.ErrUnavailable):
			return nil, nil, err
		case err == nil && hasDestination(admission):
			plans, admissions, names = append(plans, &plan), append(admissions, admission), append(names, plan.Name)
		}
	}
	if len(plans) > 1 {
		return nil, nil, mustAsk("several plans publish nightlies: name one of %s with --plan", words.List(names))
	}
	if len(plans) == 1 {
		return plans[0], admissions[0], nil
	}
	alone, err := konflux.Admissions.Select(ctx, s.Konflux, c.Namespace, "", func(a *konflux.Admission) bool {
		isMeant := c.Application == "" || slices.Contains(a.Spec.Applications, c.Application)
		return isMeant && a.Spec.Origin == c.Namespace && hasDestination(a) && c.Names.Plan == ""
	})
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("listing the ReleasePlanAdmissions in %s: %w", c.Namespace, err)
	case len(alone) > 1:
		return nil, nil, mustAsk("several admissions publish nightlies: name yours with --application")
	case len(alone) == 1:
		return nil, &alone[0], nil
	}
	return nil, nil, nil
}

func hasDestination(a *konflux.Admission) bool {
	return cmp.Or(slices.Collect(maps.Values(a.Destinations()))...) != ""
}

// recentSnapshots returns those of merged code, newest first, and settles which application is meant.
func (s *search) recentSnapshots(ctx context.Context) ([]konflux.Snapshot, error) {
	c := s.config
	var wanted konflux.ReleasePlan
	wanted.Spec.Application, wanted.Spec.ComponentGroup = c.Application, c.ComponentGroup
	isKnown := c.Application+c.ComponentGroup != ""
	snapshots, err := konflux.Snapshots.Select(ctx, s.Konflux, c.Namespace, "", func(found *konflux.Snapshot) bool {
		return found.IsPush() && (!isKnown || wanted.Covers(found))
	})
	if err != nil {
		return nil, fmt.Errorf("listing the Snapshots in %s: %w", c.Namespace, err)
	}
	slices.SortStableFunc(snapshots, func(a, b konflux.Snapshot) int {
		return b.CreationTimestamp.Compare(a.CreationTimestamp.Time)
	})
	var groups []string
	for _, found := range snapshots {
		groups = with(groups, cmp.Or(found.Spec.Application, found.Spec.ComponentGroup))
	}
	switch {
	case isKnown:
	case len(groups) > 1:
		slices.Sort(groups)
		return nil, mustAsk("%s has several applications: name one of %s with --application", c.Namespace, words.List(groups))
	case len(groups) == 1:
		if c.Application = snapshots[0].Spec.Application; c.Application == "" {
			c.ComponentGroup = groups[0]
		}
	}
	return snapshots, nil
}

func (s *search) findComponents(ctx context.Context) error {
	c := s.config
	snapshots, err := s.recentSnapshots(ctx)
	if err != nil {
		return err
	}
	if err := s.chooseComponents(snapshots); err != nil {
		return err
	}
	var found []Component
	for _, component := range c.Components {
		describe(&component, snapshots)
		switch {
		case component.Image == "" && c.Pipeline.isVerified():
			s.note("%s is left out, as no recent Snapshot names its image and its repository: "+
				"add it under components, or %s would get no more nightlies", component.Name, component.Stream)
			continue
		case component.Refs == nil && c.Pipeline.isVerified():
			if component.Refs, err = s.refsOf(ctx, component, snapshots); err != nil {
				return err
			}
		}
		found = append(found, component)
	}
	if c.Components = found; len(found) == 0 {
		return s.noSnapshot()
	}
	return nil
}

func (s *search) noSnapshot() error {
	c := s.config
	return fmt.Errorf("%s has no Snapshot of a push to %s, from which to learn its images: "+
		"check the namespace, or wait until Konflux has built one", c.Namespace,
		cmp.Or(c.Application, c.ComponentGroup, "any application"))
}

// chooseComponents adds the streams that were given to those of the admission.
func (s *search) chooseComponents(snapshots []konflux.Snapshot) error {
	c := s.config
	if len(snapshots) == 0 && len(c.Components) == 0 {
		return s.noSnapshot()
	}
	var known []string
	for _, component := range c.Components {
		known = append(known, component.Name)
	}
	mapped := slices.Clone(known)
	if len(snapshots) > 0 {
		for _, component := range snapshots[0].Spec.Components {
			known = with(known, component.Name)
		}
	}
	if len(mapped) == 0 {
		mapped = known
	}
	whichOnes := mustAsk("give each component that becomes a nightly its own imagestream, "+
		"as --stream COMPONENT=NAMESPACE/NAME; the components are %s", words.List(known))
	for _, given := range slices.Sorted(maps.Keys(s.Streams)) {
		name := given
		if name == "" && len(mapped) == 1 {
			name = mapped[0]
		}
		if !slices.Contains(known, name) {
			return whichOnes
		}
		if c.Component(name) == nil {
			c.Components = append(c.Components, Component{Name: name})
		}
		c.Component(name).Stream = s.Streams[given]
	}
	switch lacksStream := func(other Component) bool { return other.Stream == "" }; {
	case len(c.Components) == 0 && len(known) == 1:
		return mustAsk("name the imagestream for the nightlies of %s, as --stream NAMESPACE/NAME", known[0])
	case len(c.Components) == 0 || slices.ContainsFunc(c.Components, lacksStream):
		return whichOnes
	}
	if others := slices.DeleteFunc(known, func(name string) bool { return c.Component(name) != nil }); len(others) > 0 {
		s.note("no nightlies are made of %s", words.List(others))
	}
	return nil
}

// describe fills in what the component lacks from the newest Snapshot that has it.
func describe(component *Component, snapshots []konflux.Snapshot) {
	for _, found := range snapshots {
		for _, built := range found.Spec.Components {
			if built.Name == component.Name {
				component.Image = cmp.Or(component.Image, registry.Split(built.ContainerImage).Repository)
				component.Repository = cmp.Or(component.Repository, gitsource.WithoutLogin(strings.TrimSpace(built.Source.Git.URL)))
				return
			}
		}
	}
}

// refsOf returns the repository's default branch, and any git tag.
func (s *search) refsOf(ctx context.Context, component Component, snapshots []konflux.Snapshot) ([]string, error) {
	const anyTag = "refs/tags/*"
	if s.Branch != "" {
		return []string{s.Branch, anyTag}, nil
	}
	built := ""
	for _, found := range snapshots {
		if found.Component() == component.Name {
			built = cmp.Or(built, found.Branch())
		}
	}
	branch, err := s.Git.DefaultBranch(ctx, component.Repository)
	switch {
	case err != nil && (built == "" || ctx.Err() != nil):
		return nil, fmt.Errorf("%w; or name the branch with --branch", err)
	case err != nil:
		s.note("%s may be built from %s, as Konflux last did, since its default branch is unknown: %v",
			component.Name, built, err)
		branch = built
	case built != "" && built != branch:
		s.note("Konflux last built %s from %s, and only builds of %s will be tagged: correct its refs if that is wrong",
			component.Name, built, branch)
	}
	return []string{branch, anyTag}, nil
}

// startAfresh makes sure that the new objects replace none of the tenant's.
func (s *search) startAfresh(ctx context.Context) error {
	c := s.config
	_, noAdmission := konflux.Admissions.Get(ctx, s.Konflux, c.Admission())
	isTaken := func(plan konflux.ReleasePlan) bool { return plan.Name == c.Plan().Name }
	if noAdmission == nil || slices.ContainsFunc(s.plans, isTaken) {
		return mustAsk("%s is the name of a plan or an admission that publishes no nightlies: give another with --plan",
			c.Plan().Name)
	}
	_, noPolicy := konflux.Policies.Get(ctx, s.Konflux, c.inTarget(c.Named().Policy))
	if noPolicy == nil {
		c.Keep = append(c.Keep, keepPolicy)
	}
	_, noAccount := resources.ServiceAccounts.Get(ctx, s.Konflux, c.inTarget(usualAccount))
	switch {
	case noAccount == nil: // It has the tenant's logins.
		c.Keep = append(c.Keep, keepAccount)
	case s.Saved || !apierrors.IsNotFound(noAccount): // It may exist, so its name is not ours to use.
		c.Names.ServiceAccount = "nightly-release"
	}
	s.notes = append(s.notes, c.Rivals(s.plans)...)
	others, noOthers := konflux.Admissions.Select(ctx, s.Konflux, c.Namespace, "", hasDestination)
	if len(others) > 0 {
		s.note("ReleasePlanAdmission %s publishes nightlies from %s already, and a namespace can hold one set-up: "+
			"this one would take the place of its CronJobs and Secrets", others[0].Name, c.Namespace)
	}
	return outageAmong(noAdmission, noPolicy, noAccount, noOthers)
}

// outageAmong keeps an object that could not be asked for from being taken for one that may not be read.
func outageAmong(errs ...error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return errors.Is(err, network.ErrUnavailable) }); i >= 0 {
		return errs[i]
	}
	return nil
}

// Rivals has a sentence for each other plan of the application that names no admission. Once ours lists the
// application too, release-service finds two, and fails that plan's Releases.
func (c *Config) Rivals(plans []konflux.ReleasePlan) (sentences []string) {
	for _, plan := range plans {
		isOurs := slices.Contains(c.Plans(), plan.Name)
		shares := plan.Spec.Application == c.Application && plan.Spec.ComponentGroup == c.ComponentGroup
		if !isOurs && shares && plan.Spec.Target == c.Admission().Namespace && plan.Labels[admissionLabel] == "" {
			sentences = append(sentences, fmt.Sprintf("ReleasePlan %s would match the nightly's admission as well as its own: "+
				"name its own in the label %s", plan.Name, admissionLabel))
		}
	}
	return sentences
}
