package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

// clusterFlags say where a command finds its objects: on a live cluster, or in saved files that a sandbox serves.
type clusterFlags struct {
	kubeconfig kube.Kubeconfig
	namespace  string
	files      []string
	timeout    time.Duration
	sample     bool
	// stream is the flag --stream of a command that has one.
	stream string
	// onKonflux is set if the command's cluster is the Konflux cluster.
	onKonflux bool

	// stderr is for warnings and progress, which leaves standard output to the result.
	stderr  printer
	sandbox *sandbox.Sandbox
}

const konfluxCluster = "the Konflux cluster"

func (c *clusterFlags) register(cmd *cobra.Command, cluster string) {
	c.onKonflux = cluster == konfluxCluster
	namespaceUsage := "the namespace on " + cluster
	if c.onKonflux {
		namespaceUsage += " (default: $" + namespaceVariable + ", or the context's)"
	}
	flags := cmd.Flags()
	flags.StringVar(&c.kubeconfig.Path, "kubeconfig", "", "the kubeconfig of "+cluster)
	flags.StringVar(&c.kubeconfig.Context, "context", "", "the kubeconfig's context for "+cluster)
	flags.StringVarP(&c.namespace, "namespace", "n", "", namespaceUsage)
	flags.StringArrayVarP(&c.files, "filename", "f", nil,
		"read saved objects instead of a cluster: a file, a directory, or - for stdin")
	flags.DurationVar(&c.timeout, "request-timeout", 30*time.Second, "how long a request may go without progress")
}

func (c *clusterFlags) offerSample(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.sample, "sample", false, "try the command on a built-in sample, offline")
	cmd.MarkFlagsMutuallyExclusive("sample", "filename")
}

// An action is the body of a command.
type action func(cmd *cobra.Command, out printer, args []string) error

// run wraps an action: the sample or the saved objects are served for as long as it runs.
func (c *clusterFlags) run(act action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c.stderr = newPrinter(cmd.ErrOrStderr())
		out := newPrinter(cmd.OutOrStdout())
		if c.live() {
			return act(cmd, out, args)
		}
		c.stream, _ = cmd.Flags().GetString("stream")
		return c.withSandbox(cmd.InOrStdin(), func() error {
			if c.sample {
				c.namespace = cmp.Or(c.namespace, sandbox.SampleNamespace)
				if _, err := c.sandbox.AddHistory(); err != nil {
					return err
				}
			}
			return act(cmd, out, args)
		})
	}
}

// live is false where a write would only reach the sandbox.
func (c *clusterFlags) live() bool { return len(c.files) == 0 && !c.sample }

func (c *clusterFlags) now() time.Time {
	if c.sample {
		return sandbox.SampleNow
	}
	return time.Now()
}

func (c *clusterFlags) policy() network.Policy {
	return network.Policy{Timeout: c.timeout, Log: c.stderr.logger(logrus.WarnLevel)}
}

func (c *clusterFlags) registry() (*registry.Client, error) {
	return registry.New(c.policy(), task.FindRegistryLogins())
}

func (c *clusterFlags) git() gitsource.Client {
	client := gitsource.Client{Network: c.policy()}
	credentials := filepath.Join(os.Getenv("HOME"), ".git-credentials")
	if _, err := os.Stat(credentials); err == nil && filepath.IsAbs(credentials) {
		client.CredentialsFile = credentials
	}
	return client
}

// cluster connects to the sandbox if that holds the objects, and otherwise to the live cluster.
func (c *clusterFlags) cluster() (*kube.Client, error) {
	if !c.live() {
		return c.sandbox.Konflux.Client(sandbox.AdminToken, c.policy()), nil
	}
	client, err := c.kubeconfig.Connect(c.policy())
	if err != nil {
		return nil, err
	}
	c.namespace = cmp.Or(c.namespace, c.exportedNamespace(), client.Namespace())
	return client, nil
}

// ref reads NAMESPACE/NAME, or a NAME in the command's namespace.
func (c *clusterFlags) ref(text string) (kube.Ref, error) {
	if !strings.Contains(text, "/") {
		text = c.namespace + "/" + text
	}
	ref, err := kube.ParseRef(text)
	if err != nil {
		return ref, exit.With(err, exit.Usage)
	}
	return ref, nil
}

// pairs reads the values of a flag that takes KEY=VALUE.
func pairs(flag, form string, values []string) (map[string]string, error) {
	found := map[string]string{}
	for _, text := range values {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return nil, usagef("%s takes %s, not %q", flag, form, text)
		}
		found[key] = value
	}
	return found, nil
}
