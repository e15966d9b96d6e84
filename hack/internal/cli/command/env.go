package command

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

// Env is what a command runs in: where its objects are, and where it prints. It is made once, from Flags.
type Env struct {
	Output
	// Stderr is for warnings and progress, which leaves standard output to the result.
	Stderr display.Printer

	Kubeconfig kube.Kubeconfig
	Timeout    time.Duration
	// With Sample or Saved, Sandbox takes the place of the live clusters. It holds the sample, or the files of -f.
	Sample, Saved bool
	Sandbox       *sandbox.Sandbox

	role Role
	// namespace is "" if it is left to the kubeconfig.
	namespace string
}

// Live is false where a write would only reach the sandbox.
func (e Env) Live() bool { return !e.Saved && !e.Sample }

// Now is the time, which for the sample stands still.
func (e Env) Now() time.Time {
	if e.Sample {
		return sandbox.SampleNow
	}
	return time.Now()
}

// Policy says how requests are made.
func (e Env) Policy() network.Policy {
	return network.Policy{Timeout: e.Timeout, Log: e.Stderr.Logger(logrus.WarnLevel)}
}

// Registry returns a client with the user's logins.
func (e Env) Registry() (*registry.Client, error) {
	return registry.New(e.Policy(), task.FindRegistryLogins())
}

// Git returns a client with the user's logins.
func (e Env) Git() gitsource.Client {
	client := gitsource.Client{Network: e.Policy()}
	credentials := filepath.Join(os.Getenv("HOME"), ".git-credentials")
	if _, err := os.Stat(credentials); err == nil && filepath.IsAbs(credentials) {
		client.CredentialsFile = credentials
	}
	return client
}

// Cluster connects to the sandbox if that holds the objects, and otherwise to the live cluster.
func (e Env) Cluster() (*kube.Client, error) {
	if !e.Live() {
		return e.Sandbox.Konflux.Client(sandbox.AdminToken, e.Policy()), nil
	}
	return e.Kubeconfig.Connect(e.Policy())
}

// Namespace returns the command's namespace on the cluster that Cluster gave.
func (e Env) Namespace(cluster *kube.Client) string { return cmp.Or(e.namespace, cluster.Namespace()) }

// Ref reads NAMESPACE/NAME, or a NAME in the command's namespace.
func (e Env) Ref(cluster *kube.Client, text string) (kube.Ref, error) {
	if !strings.Contains(text, "/") {
		text = e.Namespace(cluster) + "/" + text
	}
	ref, err := kube.ParseRef(text)
	if err != nil {
		return ref, exit.With(err, exit.Usage)
	}
	return ref, nil
}

// TreatUnsavedAsUnknown makes a list of a kind that no file holds fail, rather than be empty. The resources that are
// named may still be empty.
func (e Env) TreatUnsavedAsUnknown(mayBeEmpty ...string) {
	if e.Saved {
		e.Sandbox.Konflux.Partial = true
		e.Sandbox.Konflux.MayBeEmpty = mayBeEmpty
	}
}

// exportedNamespace is "" for a command whose cluster is not Konflux.
func (e Env) exportedNamespace() string {
	if e.role != Konflux {
		return ""
	}
	return os.Getenv(namespaceVariable)
}

// isOnLiveCI reports whether --kubeconfig, --context and -n are about the live CI cluster.
func (e Env) isOnLiveCI() bool { return e.role == CI && e.Live() }

// sandboxStreams returns the imagestreams of the sample or of the saved objects.
func (e Env) sandboxStreams() []kube.Ref {
	if e.Live() {
		return nil
	}
	return e.Sandbox.Streams.Refs()
}
