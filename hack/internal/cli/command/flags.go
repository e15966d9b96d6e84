package command

import (
	"cmp"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

// A Role says which cluster --kubeconfig, --context and -n are about.
type Role string

// The clusters that commands work on.
const (
	Konflux    Role = "the Konflux cluster"
	CI         Role = "the CI cluster"
	Hub        Role = "the ACM hub"
	Management Role = "the management cluster"
)

// A team exports this pair once. Each has one meaning in every command, which -n and --stream do not.
const (
	// namespaceVariable is the tenant's namespace on the live Konflux cluster.
	namespaceVariable = "NIGHTSHIFT_NAMESPACE"
	// StreamVariable is that tenant's imagestream on the CI cluster, as NAMESPACE/NAME.
	StreamVariable = "NIGHTSHIFT_STREAM"
)

// Flags say where a command finds its objects, on a live cluster or in saved files, and how it prints.
type Flags struct {
	// Files are the values of -f.
	Files []string

	role       Role
	kubeconfig kube.Kubeconfig
	namespace  string
	timeout    time.Duration
	sample     bool
	output     OutputFlag
}

// Register adds the flags to a command that works on the given cluster.
func (f *Flags) Register(cmd *cobra.Command, role Role) {
	f.role, cmd.Annotations = role, map[string]string{roleAnnotation: string(role)}
	cluster := string(role)
	namespaceUsage := "the namespace on " + cluster
	if role == Konflux {
		namespaceUsage += " (default: $" + namespaceVariable + ", or the context's)"
	}
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig.Path, "kubeconfig", "", "the kubeconfig of "+cluster)
	flags.StringVar(&f.kubeconfig.Context, "context", "", "the kubeconfig's context for "+cluster)
	flags.StringVarP(&f.namespace, "namespace", "n", "", namespaceUsage)
	flags.StringArrayVarP(&f.Files, "filename", "f", nil,
		"read saved objects instead of a cluster: a file, a directory, or - for stdin")
	flags.DurationVar(&f.timeout, "request-timeout", 30*time.Second, "how long a request may go without progress")
	f.output.Register(cmd)
}

// OfferSample adds --sample.
func (f *Flags) OfferSample(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.sample, "sample", false, "try the command on a built-in sample, offline")
	cmd.MarkFlagsMutuallyExclusive("sample", "filename")
}

// An Action is the body of a command.
type Action func(cmd *cobra.Command, env Env, args []string) error

// Run makes an action into a command's RunE. The sample or the saved objects are served for as long as it runs.
func (f *Flags) Run(act Action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if env := f.env(cmd); env.Live() {
			return act(cmd, env, args)
		}
		return f.WithSandbox(cmd, func(env Env) error {
			env.Sandbox.CI.Partial = true
			return act(cmd, env, args)
		})
	}
}

// WithSandbox calls use while a sandbox runs. That holds the sample or the saved objects, if there are any.
func (f *Flags) WithSandbox(cmd *cobra.Command, use func(Env) error) error {
	env := f.env(cmd)
	// The files come first: reading may never end, and a command that is then stopped must leave nothing behind.
	var objects []*unstructured.Unstructured
	if env.Saved {
		var err error
		if objects, err = saved.ReadToServe(f.Files, cmd.InOrStdin()); err != nil {
			return err
		}
		imagestream, _ := cmd.Flags().GetString("stream") // Not every command has it.
		var assumptions []string
		env.namespace, assumptions = saved.FillNamespaces(objects, f.namespace, imagestream)
		env.Stderr.Warn(assumptions...)
	}
	dir, err := os.MkdirTemp("", "nightshift-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	env.Sandbox = sandbox.Start(dir)
	defer env.Sandbox.Close()
	if env.Sample {
		_, err = env.Sandbox.AddHistory()
	} else {
		err = saved.Serve(env.Sandbox, objects)
	}
	if err != nil {
		return err
	}
	return use(env)
}

// env returns an Env that has no sandbox yet.
func (f *Flags) env(cmd *cobra.Command) Env {
	env := Env{
		Output: f.output.Output(cmd), Stderr: display.New(cmd.ErrOrStderr()),
		Kubeconfig: f.kubeconfig, Timeout: f.timeout, Sample: f.sample, Saved: len(f.Files) > 0, role: f.role,
	}
	if f.sample {
		env.namespace = cmp.Or(f.namespace, sandbox.SampleNamespace)
	} else {
		env.namespace = cmp.Or(f.namespace, env.exportedNamespace())
	}
	return env
}
