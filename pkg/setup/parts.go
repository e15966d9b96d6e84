package setup

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Part is an optional CronJob. In the file it is true, false, or its options, which also turn it on.
type Part[T any] struct {
	On      bool
	Options T
}

// UnmarshalYAML takes a boolean or the options.
func (p *Part[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&p.On)
	}
	p.On = true
	return node.Decode(&p.Options)
}

// MarshalYAML gives a boolean unless there are options.
func (p Part[T]) MarshalYAML() (any, error) {
	if !p.On || reflect.ValueOf(p.Options).IsZero() {
		return p.On, nil
	}
	return p.Options, nil
}

func (Part[T]) optionsType() reflect.Type { return reflect.TypeFor[T]() }

// Timing is what all the CronJobs have.
type Timing struct {
	Schedule string `yaml:"schedule,omitempty"`
	Suspend  bool   `yaml:"suspend,omitempty"`
}

// A Duration is written as 72h.
type Duration string

// Prune has the options of prune-nightlies. Here and below, the tag param names the task's param that a field sets.
type Prune struct {
	Timing    `yaml:",inline"`
	OlderThan Duration `yaml:"olderThan,omitempty" param:"older-than"`
}

// Watch has the options of watch-stream.
type Watch struct {
	Timing      `yaml:",inline"`
	IgnorePaths []string `yaml:"ignorePaths,omitempty" param:"ignorePaths"`
	Format      string   `yaml:"format,omitempty" param:"format"`
	Branch      string   `yaml:"branch,omitempty" param:"branch"`
	URL         string   `yaml:"url,omitempty" param:"url"`
	StaleAfter  Duration `yaml:"staleAfter,omitempty" param:"staleAfter"`
	StuckAfter  Duration `yaml:"stuckAfter,omitempty" param:"stuckAfter"`
	OutageAfter Duration `yaml:"outageAfter,omitempty" param:"outageAfter"`
}

// Promote has the options of promote-accepted.
type Promote struct {
	Timing `yaml:",inline"`
	// Admission is the team's own, where there is no rollout. Target is its namespace, if not that of the nightly's.
	Admission  string `yaml:"admission,omitempty"`
	Target     string `yaml:"target,omitempty"`
	Branch     string `yaml:"branch,omitempty" param:"branch"`
	PublishKey string `yaml:"publishKey,omitempty" param:"publishKey"`
	Controller string `yaml:"controller,omitempty" param:"controller"`
	DryRun     string `yaml:"dryRun,omitempty" param:"dryRun"`
}

// paramsOf yields the fields of some options that set a param, by that param's name. options is a pointer.
func paramsOf(options any) func(func(string, reflect.Value) bool) {
	return func(yield func(string, reflect.Value) bool) {
		for field, value := range reflect.ValueOf(options).Elem().Fields() {
			if param := field.Tag.Get("param"); param != "" && !yield(param, value) {
				return
			}
		}
	}
}

// argsOf returns the arguments for the options that are set.
func argsOf(options any) (args []string) {
	for param, value := range paramsOf(options) {
		text := value.String()
		if list, isList := value.Interface().([]string); isList {
			text = strings.Join(list, ",")
		}
		if text != "" {
			args = append(args, "--"+param+"="+text)
		}
	}
	return args
}

// Watching returns the watcher's options, with the defaults that depend on the team.
func (c *Config) Watching() Watch {
	watch := c.Watch.Options
	if watch.IgnorePaths == nil && c.isHyperShift() {
		// A change to these starts no build of HyperShift's.
		watch.IgnorePaths = strings.Fields("/docs/ /examples/ /enhancements/ /contrib/ /.tekton/ *.md OWNERS PROJECT " +
			"LICENSE .gitignore renovate.json")
	}
	return watch
}
