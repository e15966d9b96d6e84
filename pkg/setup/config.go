// Package setup holds a team's facts, which stand once in nightshift.yaml. It discovers them in a tenant, and renders
// from them all that the team must apply to its clusters.
package setup

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
)

// FileName is what the file is called, unless someone names another.
const FileName = "nightshift.yaml"

const format = 1

// Config is nightshift.yaml. docs/configuration.md describes each key. Make one with Parse.
type Config struct {
	Format    int    `yaml:"format"`
	Namespace string `yaml:"namespace"`
	// Target is the namespace of the admissions, if that is not the tenant's.
	Target         string      `yaml:"target,omitempty"`
	Application    string      `yaml:"application,omitempty"`
	ComponentGroup string      `yaml:"componentGroup,omitempty"`
	Catalog        string      `yaml:"catalog,omitempty"`
	Contexts       Contexts    `yaml:"contexts,omitempty"`
	Components     []Component `yaml:"components"`
	Pipeline       Pipeline    `yaml:"pipeline,omitempty"`

	Prune   Part[Prune]   `yaml:"prune"`
	Watch   Part[Watch]   `yaml:"watch"`
	Promote Part[Promote] `yaml:"promote"`
	Rollout *Rollout      `yaml:"rollout,omitempty"`

	People       People `yaml:"people,omitempty"`
	TokenSecrets bool   `yaml:"tokenSecrets,omitempty"`

	Names         Names    `yaml:"names,omitempty"`
	Keep          []string `yaml:"keep,omitempty"`
	LinkedSecrets []string `yaml:"linkedSecrets,omitempty"`
	// Settings are by task, and then by key.
	Settings map[string]map[string]Value `yaml:"settings,omitempty"`
	Patches  Patches                     `yaml:"patches,omitempty"`

	// source is the file, for the line of a problem.
	source *yaml.Node
}

// Contexts are those of the user's kubeconfig.
type Contexts struct {
	Konflux string `yaml:"konflux,omitempty"`
	CI      string `yaml:"ci,omitempty"`
	Hub     string `yaml:"hub,omitempty"`
}

// A Component is one image that becomes a nightly.
type Component struct {
	Name       string   `yaml:"name"`
	Stream     string   `yaml:"stream"`
	Image      string   `yaml:"image,omitempty"`
	Repository string   `yaml:"repository,omitempty"`
	Refs       []string `yaml:"refs,omitempty"`
	// Mapping has further keys of its entry in the admission's mapping.
	Mapping Value `yaml:"mapping,omitempty"`
}

// Pipeline chooses among the Pipelines. The zero value is the verified one, in one pod, from the catalog.
type Pipeline struct {
	Pods       int    `yaml:"pods,omitempty"`
	Verified   *bool  `yaml:"verified,omitempty"`
	Git        *Git   `yaml:"git,omitempty"`
	OCIStorage string `yaml:"ociStorage,omitempty"`
	// Secret is the one that a fork's Pipeline mounts for tag-image.
	Secret string `yaml:"secret,omitempty"`
}

// Git names a fork.
type Git struct {
	URL      string `yaml:"url"`
	Revision string `yaml:"revision"`
}

// People may withdraw a nightly. They are subjects on the CI cluster.
type People struct {
	Groups []string `yaml:"groups,omitempty"`
	Users  []string `yaml:"users,omitempty"`
}

// Names are those of the objects on Konflux. Config.Named fills in the defaults.
type Names struct {
	Plan             string `yaml:"plan,omitempty"`
	Admission        string `yaml:"admission,omitempty"`
	Policy           string `yaml:"policy,omitempty"`
	ServiceAccount   string `yaml:"serviceAccount,omitempty"`
	PromotionPlan    string `yaml:"promotionPlan,omitempty"`
	RolloutAdmission string `yaml:"rolloutAdmission,omitempty"`
}

// Patches are merge patches, for the fields of Konflux's objects that no other key sets.
type Patches struct {
	Plan             Value `yaml:"plan,omitempty"`
	Admission        Value `yaml:"admission,omitempty"`
	PromotionPlan    Value `yaml:"promotionPlan,omitempty"`
	RolloutAdmission Value `yaml:"rolloutAdmission,omitempty"`
}

// The objects that Keep may list.
const (
	keepPolicy  = "policy"
	keepAccount = "serviceAccount"
)

const usualAccount = "release-service-account"

// Named returns the name of every object.
func (c *Config) Named() Names {
	n := c.Names
	n.Plan = cmp.Or(n.Plan, cmp.Or(c.Application, c.ComponentGroup)+"-nightly")
	n.Admission = cmp.Or(n.Admission, n.Plan)
	n.Policy = cmp.Or(n.Policy, n.Admission)
	n.ServiceAccount = cmp.Or(n.ServiceAccount, usualAccount)
	team := strings.TrimSuffix(n.Plan, "-nightly")
	n.PromotionPlan = cmp.Or(n.PromotionPlan, team+"-accepted")
	n.RolloutAdmission = cmp.Or(n.RolloutAdmission, team+"-rollout")
	return n
}

// Plan is the ReleasePlan of the nightlies.
func (c *Config) Plan() kube.Ref { return c.inTenant(c.Named().Plan) }

// Admission is the ReleasePlanAdmission of the nightlies.
func (c *Config) Admission() kube.Ref { return c.inTarget(c.Named().Admission) }

func (c *Config) inTenant(name string) kube.Ref { return kube.Ref{Namespace: c.Namespace, Name: name} }

func (c *Config) inTarget(name string) kube.Ref {
	return kube.Ref{Namespace: cmp.Or(c.Target, c.Namespace), Name: name}
}

// Streams returns each component's stream, in their order.
func (c *Config) Streams() (streams []kube.Ref) {
	for _, component := range c.Components {
		stream, _ := imagestream.ParseRef(component.Stream) // Parse has read it.
		streams = append(streams, stream)
	}
	return streams
}

// streamNamespaces returns each once. The accounts on the CI cluster are in the first.
func (c *Config) streamNamespaces() (namespaces []string) {
	for _, stream := range c.Streams() {
		namespaces = with(namespaces, stream.Namespace)
	}
	return namespaces
}

// Component returns the component of that name, or nil.
func (c *Config) Component(name string) *Component {
	if i := slices.IndexFunc(c.Components, func(other Component) bool { return other.Name == name }); i >= 0 {
		return &c.Components[i]
	}
	return nil
}

// StreamOf returns a component's stream. For any other name it is the operator's, or else the first component's.
func (c *Config) StreamOf(component string) string {
	return cmp.Or(c.Component(component), c.Operator(), &c.Components[0]).Stream
}

// isHyperShift goes by the repository's name, which a fork keeps. Without a repository it goes by the component's.
func (c Component) isHyperShift() bool {
	if c.Repository == "" {
		return strings.HasPrefix(c.Name, "hypershift")
	}
	return strings.EqualFold(path.Base(gitsource.Canonical(c.Repository)), "hypershift")
}

func (c *Config) isHyperShift() bool {
	return slices.ContainsFunc(c.Components, Component.isHyperShift)
}

func (p Pipeline) isVerified() bool { return p.Verified == nil || *p.Verified }

func (p Pipeline) hasFivePods() bool { return p.Pods == 5 }
