package setup

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
)

const (
	labelPrefix    = "release.appstudio.openshift.io/"
	admissionLabel = labelPrefix + "releasePlanAdmission"
	// RenderedLabel is on the plans and admissions that were rendered. Its value is nightshift. It is none of
	// Kubernetes' usual labels, which a team or its kustomization may set too.
	RenderedLabel = "rendered-by"
)

// An object is one of Konflux's, with only the fields that are rendered.
type object[Spec any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec `json:"spec"`
}

func newObject[Spec any](kind string, ref kube.Ref, labels map[string]string, spec Spec) object[Spec] {
	made := object[Spec]{metav1.TypeMeta{APIVersion: "appstudio.redhat.com/v1alpha1", Kind: kind}, meta(ref), spec}
	made.Labels = labels
	return made
}

func (r Renderer) labels() map[string]string {
	if r.Samples {
		return map[string]string{}
	}
	return map[string]string{RenderedLabel: "nightshift"}
}

type planSpec struct {
	Application    string `json:"application,omitempty"`
	ComponentGroup string `json:"componentGroup,omitempty"`
	Target         string `json:"target"`
}

// newPlan names its admission, since several may list the application.
func (r Renderer) newPlan(name string, admission kube.Ref, autoRelease string) object[planSpec] {
	c, labels := r.Config, r.labels()
	labels[admissionLabel], labels[labelPrefix+"auto-release"] = admission.Name, autoRelease
	return newObject("ReleasePlan", c.inTenant(name), labels,
		planSpec{c.Application, c.ComponentGroup, admission.Namespace})
}

func (r Renderer) plan() file {
	plan := r.newPlan(r.Config.Named().Plan, r.Config.Admission(), "true")
	plan.Labels[labelPrefix+"standing-attribution"] = "true"
	return file{{"An automated Release needs an author, and takes it from a plan with standing-attribution.",
		plan, r.Config.Patches.Plan}}
}

func (r Renderer) promotionPlan() file {
	c := r.Config
	if !c.promotes() {
		return nil
	}
	return file{{"Accepted nightlies are released by this plan. With auto-release, every build would be, untested.",
		r.newPlan(c.Named().PromotionPlan, c.PromotionAdmission(), "false"), c.Patches.PromotionPlan}}
}

var ourPolicy = struct {
	Description string `json:"description"`
	PublicKey   string `json:"publicKey"`
}{"The key with which this cluster signs its builds. It has no rules.", "k8s://openshift-pipelines/public-key"}

func (c *Config) policy() file {
	if slices.Contains(c.Keep, keepPolicy) {
		return nil
	}
	return file{{
		comment: "release-service starts no pipeline unless the admission's policy exists.",
		object:  newObject("EnterpriseContractPolicy", c.inTarget(c.Named().Policy), nil, ourPolicy),
	}}
}

type admissionSpec struct {
	Applications    []string `json:"applications,omitempty"`
	ComponentGroups []string `json:"componentGroups,omitempty"`
	Origin          string   `json:"origin"`
	Policy          string   `json:"policy"`
	Pipeline        struct {
		ServiceAccountName string      `json:"serviceAccountName"`
		Timeouts           *timeouts   `json:"timeouts,omitempty"`
		PipelineRef        PipelineRef `json:"pipelineRef"`
	} `json:"pipeline"`
	Data struct {
		Mapping struct {
			Components []Value `json:"components,omitempty"`
		} `json:"mapping"`
		Nightshift map[string]section `json:"nightshift"`
	} `json:"data"`
}

type timeouts struct {
	Pipeline metav1.Duration `json:"pipeline"`
	Tasks    metav1.Duration `json:"tasks"`
}

func (r Renderer) newAdmission(name, pipeline string) (admission object[admissionSpec], err error) {
	c := r.Config
	spec := admissionSpec{Origin: c.Namespace, Policy: c.Named().Policy}
	if c.Application != "" {
		spec.Applications = []string{c.Application}
	} else {
		spec.ComponentGroups = []string{c.ComponentGroup}
	}
	spec.Pipeline.ServiceAccountName = c.Named().ServiceAccount
	spec.Pipeline.PipelineRef, err = r.pipelineRef(pipeline)
	return newObject("ReleasePlanAdmission", c.inTarget(name), r.labels(), spec), err
}

func (r Renderer) admission() (file, error) {
	c := r.Config
	admission, err := r.newAdmission(c.Named().Admission, nightlyPipeline(c.Pipeline.isVerified()))
	data := &admission.Spec.Data
	for _, component := range c.Components {
		data.Mapping.Components = append(data.Mapping.Components, component.mappingEntry())
	}
	data.Nightshift = c.sections()
	return file{{object: admission, patch: c.Patches.Admission}}, err
}

// mappingEntry has the name first, for those who read it.
func (c Component) mappingEntry() Value {
	entry := fmt.Appendf(nil, `{"name": %s, "destination-imagestream": %s`, valueOf(c.Name), valueOf(c.Stream))
	for key, value := range gjson.ParseBytes(c.Mapping).ForEach {
		entry = fmt.Appendf(entry, ", %s: %s", key.Raw, value.Raw)
	}
	return append(entry, '}')
}

func (r Renderer) rolloutAdmission() (file, error) {
	c := r.Config
	if c.Rollout == nil {
		return nil, nil
	}
	admission, err := r.newAdmission(c.Named().RolloutAdmission, rolloutPipeline)
	tasks := c.rolloutTime()
	admission.Spec.Pipeline.Timeouts = &timeouts{
		Pipeline: metav1.Duration{Duration: tasks + 30*time.Minute}, Tasks: metav1.Duration{Duration: tasks},
	}
	admission.Spec.Data.Nightshift = map[string]section{rolloutTask: c.rolloutSection()}
	return file{{"The timeouts are at least twice what the waves may take, since a run may wait for the one before it.",
		admission, c.Patches.RolloutAdmission}}, err
}
