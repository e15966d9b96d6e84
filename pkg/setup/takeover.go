package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/provenance"
)

// takeOver keeps all that the admission and its plan say, but for the Pipeline. plan may be nil.
func (s *search) takeOver(ctx context.Context, plan *konflux.ReleasePlan, admission *konflux.Admission) (err error) {
	c := s.config
	if admission.Namespace != c.Namespace {
		c.Target = admission.Namespace
	}
	c.Names = Names{
		Plan: admission.Name, Admission: admission.Name, Policy: admission.Spec.Policy,
		ServiceAccount: admission.Spec.Pipeline.ServiceAccountName,
	}
	if plan != nil {
		c.Names.Plan, c.Application, c.ComponentGroup = plan.Name, plan.Spec.Application, plan.Spec.ComponentGroup
		if c.Patches.Plan, err = s.restOf(ctx, whole(konflux.ReleasePlans), kube.RefOf(plan), ofNightlyPlan); err != nil {
			return err
		}
	} else if c.Application = cmp.Or(c.Application, cmp.Or(admission.Spec.Applications...)); c.Application == "" {
		c.ComponentGroup = cmp.Or(admission.Spec.ComponentGroups...)
	}
	if c.Patches.Admission, err = s.restOf(ctx, whole(konflux.Admissions), kube.RefOf(admission), nil); err != nil {
		return err
	}
	if err := s.takeOverData(admission); err != nil {
		return fmt.Errorf("reading the data of ReleasePlanAdmission %s: %w", admission.Name, err)
	}
	s.takeOverPipeline(admission)
	s.note("the file takes over ReleasePlanAdmission %s; nothing changes until you apply %s/", admission.Name, Konflux)
	return s.takeOverAccount(ctx)
}

func (s *search) takeOverData(admission *konflux.Admission) error {
	c := s.config
	var data struct {
		Mapping struct {
			Components []section `json:"components"`
		} `json:"mapping"`
		Nightshift map[string]section `json:"nightshift"`
	}
	if err := document.Decode(admission.Spec.Data, &data); err != nil {
		return err
	}
	for _, entry := range data.Mapping.Components {
		name := gjson.ParseBytes(entry["name"]).Str
		if c.Component(name) != nil {
			return fmt.Errorf("its mapping has %s twice: make one entry of them first", name)
		}
		component := Component{Name: name, Stream: gjson.ParseBytes(entry["destination-imagestream"]).Str}
		delete(entry, "name")
		delete(entry, "destination-imagestream")
		if len(entry) > 0 {
			component.Mapping = valueOf(entry)
		}
		c.Components = append(c.Components, component)
	}
	var builds []provenance.Build
	if given := data.Nightshift[verifier]["builds"]; given != nil {
		if err := document.Decode(given, &builds); err != nil {
			return err
		}
	}
	for _, build := range builds {
		if component := c.Component(build.Component); component != nil {
			component.Image, component.Refs = build.Image, build.Refs
			component.Repository = gitsource.WithoutLogin(build.Repository)
		}
	}
	delete(data.Nightshift[verifier], "builds")
	maps.DeleteFunc(data.Nightshift, func(_ string, values section) bool { return len(values) == 0 })
	c.Settings = data.Nightshift
	return nil
}

// takeOverPipeline moves to the catalog's Pipeline. Without a catalog, a fork's is better than none.
func (s *search) takeOverPipeline(admission *konflux.Admission) {
	ref, name := admission.Spec.Pipeline.PipelineRef, PipelineOf(admission)
	if name == "" || ref.Resolver != "git" {
		return
	}
	fork := &Git{URL: gitsource.WithoutLogin(ref.Param("url")), Revision: ref.Param("revision")}
	if s.config.Catalog != "" {
		s.note("the admission runs %s from %s, and will run the catalog's Pipeline: if the fork has tasks of its own, "+
			"use the fork's catalog, or set pipeline.git", name, fork.URL)
		return
	}
	s.config.Pipeline = Pipeline{Git: fork, OCIStorage: ref.OCIStorage}
	if !strings.HasSuffix(name, inOnePod) {
		s.config.Pipeline.Pods = 5 // A fork's Pipeline may have no twin in one pod.
	}
}

// takeOverAccount decides who owns the policy and the service account. If the policy is that of the samples, both came
// from the base that the rendered one replaces, and would be deleted with it. Otherwise they are the tenant's own.
func (s *search) takeOverAccount(ctx context.Context) error {
	c := s.config
	policy, noPolicy := kube.Resource[json.RawMessage](konflux.Policies).Get(ctx, s.Konflux, c.inTarget(c.Named().Policy))
	rendered := valueOf(ourPolicy)
	isOurs := noPolicy == nil && gjson.GetBytes(*policy, `spec|@pretty:{"sortKeys":true}|@ugly`).Raw == string(rendered)
	if !isOurs {
		if s.Saved || !apierrors.IsNotFound(noPolicy) {
			c.Keep = append(c.Keep, keepPolicy)
		}
		c.Keep = append(c.Keep, keepAccount)
		return outageAmong(noPolicy)
	}
	ref := c.inTarget(c.Named().ServiceAccount)
	found, noAccount := resources.ServiceAccounts.Get(ctx, s.Konflux, ref)
	if noAccount != nil {
		c.LinkedSecrets = []string{pushSecret}
		s.note("the service account %s cannot be read: if it has other logins, add them to linkedSecrets", ref.Name)
		return outageAmong(noAccount)
	}
	for _, secret := range found.Secrets {
		// OpenShift links these itself.
		if !strings.HasPrefix(secret.Name, ref.Name+"-dockercfg-") && !strings.HasPrefix(secret.Name, ref.Name+"-token-") {
			c.LinkedSecrets = append(c.LinkedSecrets, secret.Name)
		}
	}
	return nil
}

type wholeResource = kube.Resource[unstructured.Unstructured]

func whole[T any](resource kube.Resource[T]) wholeResource { return wholeResource(resource) }

// A leftOut says whether a field of an object need not be in its patch.
type leftOut map[string]func(value any) bool

func always(any) bool { return true }

func is[T comparable](wanted T) func(any) bool {
	return func(value any) bool { return value == any(wanted) }
}

// These have a space between the keys of a path. They are what render writes, and what servers and tools add.
var (
	ofAnyObject = leftOut{
		"metadata labels " + admissionLabel: always, "metadata labels " + RenderedLabel: is("nightshift"),
		"metadata labels " + labelPrefix + "author": always, "metadata labels " + labelPrefix + "block-releases": is("false"),
		"metadata labels app.kubernetes.io/instance":                            always,
		"metadata annotations argocd.argoproj.io/tracking-id":                   always,
		"metadata annotations kubectl.kubernetes.io/last-applied-configuration": always,

		"spec releaseGracePeriodDays": is(int64(7)), "spec applications": isOneItem, "spec componentGroups": isOneItem,
	}
	ofNightlyPlan = leftOut{
		"metadata labels " + labelPrefix + "auto-release":         is("true"),
		"metadata labels " + labelPrefix + "standing-attribution": is("true"),
	}
	ofPromotionPlan    = leftOut{"metadata labels " + labelPrefix + "auto-release": is("false")}
	ofRolloutAdmission = leftOut{"spec pipeline timeouts": always}
)

func isOneItem(value any) bool {
	list, _ := value.([]any)
	return len(list) == 1
}

// restOf returns the fields of an object that no other key of the file sets, as a patch. It is nil if there are none.
func (s *search) restOf(ctx context.Context, kind wholeResource, ref kube.Ref, own leftOut) (Value, error) {
	live, err := kind.Get(ctx, s.Konflux, ref)
	if err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", kind.Resource, ref, err)
	}
	rest := &unstructured.Unstructured{Object: map[string]any{"spec": live.Object["spec"]}}
	rest.SetLabels(live.GetLabels())
	rest.SetAnnotations(live.GetAnnotations())
	for _, field := range ownFields {
		unstructured.RemoveNestedField(rest.Object, strings.Split(field, ".")...)
	}
	for _, fields := range []leftOut{ofAnyObject, own} {
		for field, isNeedless := range fields {
			value, found, _ := unstructured.NestedFieldNoCopy(rest.Object, strings.Fields(field)...)
			if found && isNeedless(value) {
				unstructured.RemoveNestedField(rest.Object, strings.Fields(field)...)
			}
		}
	}
	specs := []string{"spec", "pipeline", "taskRunSpecs"}
	if _, found, _ := unstructured.NestedFieldNoCopy(rest.Object, specs...); found {
		unstructured.RemoveNestedField(rest.Object, specs...)
		s.note("the taskRunSpecs of %s are left out, as Tekton fails a run whose Pipeline lacks a task that they name",
			ref.Name)
	}
	node, err := manifest.Node(rest.Object) // This drops what has become empty.
	if err != nil || len(node.Content) == 0 {
		return nil, err
	}
	var patch Value
	err = node.Decode(&patch)
	return patch, err
}
