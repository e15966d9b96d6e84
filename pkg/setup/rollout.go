package setup

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/kube"
)

// Rollout is the settings of rollout-operator, and two keys that only rendering needs.
type Rollout struct {
	Settings map[string]Value `yaml:",inline"`
	// Selectable are the clusters that a selector may choose. The hub's account gets a Role for each.
	Selectable []string `yaml:"selectable,omitempty"`
	// Timeout is what the admission allows the tasks, if that is more than the waves need.
	Timeout Duration `yaml:"timeout,omitempty"`
}

// Fleet returns the rollout's settings as its task will read them. The file must have a rollout.
func (c *Config) Fleet() (settings fleet.Settings) {
	_ = loadSection(rolloutTask, c.rolloutSection(), &settings) // Parse has read them.
	return settings
}

func (c *Config) rolloutSection() section {
	values := section{}
	maps.Copy(values, c.Rollout.Settings)
	if operator := c.Operator(); operator != nil {
		values["imagestream"] = valueOf(operator.Stream)
	}
	return values
}

// Operator returns the component that is rolled out: the one that the rollout names, or else the only one that is
// HyperShift's. It is nil if there is no such component, or no rollout.
func (c *Config) Operator() *Component {
	if c.Rollout == nil {
		return nil
	}
	if named := c.Rollout.Settings["component"]; named != nil {
		return c.Component(gjson.ParseBytes(named).Str)
	}
	ours := slices.DeleteFunc(slices.Clone(c.Components), func(other Component) bool { return !other.isHyperShift() })
	if len(ours) != 1 {
		return nil
	}
	return &ours[0]
}

func (c *Config) checkRollout() error {
	if c.Rollout == nil {
		return nil
	}
	var settings fleet.Settings
	if err := c.checkSection("rollout", rolloutTask, c.Rollout.Settings, &settings); err != nil {
		return err
	}
	switch operator := c.Operator(); {
	case !c.isHyperShift() || (operator != nil && !operator.isHyperShift()):
		return c.problem("rollout", "only HyperShift's operator can be rolled out, from a repository called hypershift")
	case operator == nil:
		return c.problem("rollout.component", "name the one of the components that is the operator")
	case c.Rollout.Settings["imagestream"] != nil:
		return c.problem("rollout.imagestream", "the operator's stream gives that")
	case settings.Check() != nil:
		return c.problem("rollout.waves", "%w", settings.Check())
	case settings.ClusterProxy != "" &&
		(!isWebAddress(settings.ClusterProxy) || !strings.HasPrefix(settings.ClusterProxy, "https:")):
		return c.problem("rollout.clusterProxy", "it is sent the hub's credential, so it must be an https URL")
	case c.Rollout.Selectable == nil && selects(settings):
		return c.problem("rollout.waves", "a wave has a selector, and each cluster needs a Role on the hub: "+
			"list those that it may choose in rollout.selectable")
	}
	for _, cluster := range c.Clusters() {
		if len(validation.IsDNS1123Label(cluster)) > 0 {
			return c.problem("rollout", "%q cannot be the name of a cluster", cluster)
		}
	}
	return nil
}

func selects(settings fleet.Settings) bool {
	return slices.ContainsFunc(settings.Waves, func(wave fleet.Wave) bool { return wave.Selector != "" })
}

// Clusters returns every cluster that the rollout may change, sorted.
func (c *Config) Clusters() []string {
	settings := c.Fleet()
	all := slices.Concat(settings.Clusters, c.Rollout.Selectable)
	for _, wave := range settings.Waves {
		all = append(all, wave.Clusters...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// rolloutTime is twice what a rollout may take, since a run may have to wait for the one before it.
func (c *Config) rolloutTime() time.Duration {
	given, _ := time.ParseDuration(string(c.Rollout.Timeout))
	return max(given, 2*c.Fleet().Longest(len(c.Rollout.Selectable)))
}

// promotes reports whether there is a plan for Accepted nightlies. With a rollout and no CronJob, people or the
// release controller release by it.
func (c *Config) promotes() bool { return c.Promote.On || c.Rollout != nil }

// PromotionAdmission is the one to which Accepted nightlies are released: the rollout's, or the team's own.
func (c *Config) PromotionAdmission() kube.Ref {
	if c.Rollout != nil {
		return c.inTarget(c.Named().RolloutAdmission)
	}
	promote := c.Promote.Options
	return kube.Ref{Namespace: cmp.Or(promote.Target, c.Target, c.Namespace), Name: promote.Admission}
}

// Plans returns the names of the plan for the nightlies and, if there is one, of the plan that promotes them.
func (c *Config) Plans() []string {
	if c.promotes() {
		return []string{c.Named().Plan, c.Named().PromotionPlan}
	}
	return []string{c.Named().Plan}
}
