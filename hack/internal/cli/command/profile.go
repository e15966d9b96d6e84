package command

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/setup"
	"github.com/nightshift/nightshift/pkg/stream"
)

const (
	configVariable = "NIGHTSHIFT_CONFIG"
	// roleAnnotation is on each command that has Flags.
	roleAnnotation = "role"
)

// RegisterConfig adds --config to every command.
func RegisterConfig(root *cobra.Command) {
	root.PersistentFlags().String("config", "",
		"the team's "+setup.FileName+", which gives what no flag does (default: $"+configVariable+")")
}

// ConfigPath returns the file that the user has named, or "". The file chooses where credentials go, so only the
// commands that set up may take one that merely lies in the current directory.
func ConfigPath(cmd *cobra.Command) string {
	return cmp.Or(cmd.Flag("config").Value.String(), os.Getenv(configVariable))
}

// A Profile is the file from which a command has taken its defaults. Config is nil if there is none.
type Profile struct {
	Path   string
	Config *setup.Config
}

type profileKey struct{}

// ProfileOf returns what ApplyProfile has read.
func ProfileOf(cmd *cobra.Command) Profile {
	profile, _ := cmd.Context().Value(profileKey{}).(Profile)
	return profile
}

// ApplyProfile sets each flag that the file has a value for, and the user has not given. The sample is no team's.
func ApplyProfile(cmd *cobra.Command, args []string) error {
	d := defaults{cmd: cmd, role: Role(cmd.Annotations[roleAnnotation])}
	path := ConfigPath(cmd)
	if path == "" || d.role == "" || d.given("sample") != "" {
		return nil
	}
	var err error
	if d.config, err = setup.Read(path); err != nil {
		return err
	}
	cmd.SetContext(context.WithValue(cmd.Context(), profileKey{}, Profile{path, d.config}))
	d.setContexts()
	if namespace := d.given("namespace"); d.role != Konflux || namespace == "" || namespace == d.config.Namespace {
		if err := d.setTeam(args); err != nil {
			return err
		}
	}
	if d.config.Rollout != nil {
		d.setFleet(path)
	}
	return nil
}

// defaults are being put into one command's flags.
type defaults struct {
	cmd    *cobra.Command
	role   Role
	config *setup.Config
}

// given returns the value of a flag, or "" if it has not been set.
func (d defaults) given(flag string) string {
	if !d.cmd.Flags().Changed(flag) {
		return ""
	}
	return d.cmd.Flag(flag).Value.String()
}

// set does nothing if the command has no such flag, or if that flag or one of its rivals is set.
func (d defaults) set(flag, value string, rivals ...string) {
	if value != "" && d.cmd.Flag(flag) != nil && !slices.ContainsFunc(append(rivals, flag), d.cmd.Flags().Changed) {
		_ = d.cmd.Flags().Set(flag, value) // Parse has checked the value.
	}
}

// FileContext returns the file's context, unless the user has named a kubeconfig that lacks it. That one's current
// context is then meant.
func FileContext(context, namedKubeconfig string) string {
	known, _ := kube.Kubeconfig{Path: namedKubeconfig}.Contexts()
	if namedKubeconfig != "" && !slices.Contains(known, context) {
		return ""
	}
	return context
}

func (d defaults) setContexts() {
	contexts, own := d.config.Contexts, d.given("kubeconfig")
	const saved = "filename"
	switch d.role {
	case Konflux:
		d.set("context", FileContext(contexts.Konflux, own), saved)
	case Hub:
		d.set("context", FileContext(contexts.Hub, own), saved)
	}
	// --controller is for those who have no login on the CI cluster.
	if d.role == CI {
		d.set("context", FileContext(contexts.CI, own), saved, "controller", "ci-context", "ci-kubeconfig")
	} else {
		d.set("ci-context", FileContext(contexts.CI, cmp.Or(d.given("ci-kubeconfig"), own)), saved, "controller")
	}
	d.set("hub-context", FileContext(contexts.Hub, cmp.Or(d.given("hub-kubeconfig"), own)), saved)
}

func (d defaults) setTeam(args []string) error {
	c := d.config
	if d.role == Konflux {
		d.set("namespace", c.Namespace)
	}
	// A name such as NAMESPACE/STREAM:TAG chooses the stream itself.
	namesStream := func(name string) bool {
		ref, _ := stream.SplitName(name)
		return ref.Name != ""
	}
	hasCI := d.given("controller") == "" || d.given("context")+d.given("ci-context")+d.given("ci-kubeconfig") != ""
	isNamed := slices.ContainsFunc(append(args, d.given("nightly")), namesStream)
	if d.cmd.Name() != "rotate-kubeconfig" && !isNamed && hasCI {
		if name := d.given("component"); name != "" && c.Component(name) == nil && d.given("stream") == "" {
			return Usagef("%s has no component %s: correct --component, or give --stream too", ConfigPath(d.cmd), name)
		}
		d.set("stream", d.stream())
	}
	switch d.cmd.Name() {
	case "release":
		d.set("plan", c.Plan().Name)
	case "doctor":
		d.set("plan", c.Plans()[len(c.Plans())-1]) // It finds the nightly's plan from the one that promotes.
		d.set("secret", c.Pipeline.Secret)
		watch := c.Watching()
		d.set("ignore-paths", strings.Join(watch.IgnorePaths, ","))
		d.set("branch", watch.Branch)
		d.set("stale-after", string(watch.StaleAfter))
		d.set("stuck-after", string(watch.StuckAfter))
	}
	return nil
}

// stream is that of the component that is meant. On the CI cluster -n replaces its namespace.
func (d defaults) stream() string {
	chosen := d.config.StreamOf(d.given("component"))
	if namespace := d.given("namespace"); d.role == CI && namespace != "" {
		_, name, _ := strings.Cut(chosen, "/")
		return namespace + "/" + name
	}
	return chosen
}

func (d defaults) setFleet(path string) {
	settings := d.config.Fleet()
	if d.role != Konflux { // There the admission names it.
		d.set("cluster-proxy", settings.ClusterProxy, "hosting-kubeconfig", "filename")
	}
	if d.role != Hub {
		return
	}
	if len(settings.Waves) > 0 {
		d.set("waves", path, "cluster")
	} else if d.cmd.Flag("waves") != nil {
		d.set("cluster", strings.Join(settings.Clusters, ","), "waves")
	}
	d.set("branch", settings.Branch)
	if d.cmd.Name() != "configmap" { // The ways back have times of their own.
		return
	}
	d.set("timeout", time.Duration(settings.TimeoutMinutes*float64(time.Minute)).String())
	d.set("settle", time.Duration(settings.SettleSeconds*float64(time.Second)).String())
	d.set("enable-cpo-overrides", strconv.FormatBool(settings.EnableCPOOverrides))
	d.set("allow-unverified", strconv.FormatBool(settings.AllowUnverified))
	d.set("allow-unchecked-tenants", strconv.FormatBool(settings.AllowUnchecked))
}
