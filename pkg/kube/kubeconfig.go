package kube

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/nightshift/nightshift/pkg/network"
)

// ErrNoContext says that a kubeconfig lacks the context that was asked for.
var ErrNoContext = errors.New("no such context")

// Kubeconfig says where a cluster's address and credential are. The zero value finds them as kubectl does.
type Kubeconfig struct {
	Path    string
	Context string
	// Text, unless it is nil, is used in place of a file. It may refer to no file and no program.
	Text []byte
	// NoPlugins refuses a credential that needs another program, as a task's image has none.
	NoPlugins bool
}

// Connect returns a client for the kubeconfig's cluster. It makes no request.
func (k Kubeconfig) Connect(policy network.Policy) (*Client, error) {
	loader, err := k.loader()
	if err != nil {
		return nil, err
	}
	if all, err := loader.RawConfig(); err == nil && k.Context != "" && all.Contexts[k.Context] == nil {
		return nil, fmt.Errorf("the kubeconfig has %w: %s", ErrNoContext, k.Context)
	}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: log in, or name a kubeconfig in KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if (k.NoPlugins || k.Text != nil) && (config.ExecProvider != nil || config.AuthProvider != nil) {
		return nil, errors.New("the kubeconfig logs in through an exec plugin or auth provider, " +
			"which a task cannot run: use one that holds a service account's token")
	}
	// A YAML block, or a paste, ends a token with a newline, which no header can carry.
	config.BearerToken = strings.TrimSpace(config.BearerToken)
	client, err := New(config, policy)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	client.namespace, _, err = loader.Namespace()
	return client, err
}

// ConnectSecret is Connect for a kubeconfig that a task has mounted from a Secret, whose name its errors give.
func (k Kubeconfig) ConnectSecret(policy network.Policy, secret string) (client *Client, err error) {
	k.NoPlugins = true
	client, err = k.Connect(policy)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; create that secret in the pipeline's namespace", err)
	}
	if err != nil {
		return nil, fmt.Errorf("the key kubeconfig of the secret %s: %w", secret, err)
	}
	return client, nil
}

func (k Kubeconfig) loader() (clientcmd.ClientConfig, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.Path
	rules.MigrationRules = nil
	name := cmp.Or(k.Path, "the kubeconfig")
	load := rules.Load
	if k.Text != nil {
		name = cmp.Or(k.Path, "it")
		load = func() (*clientcmdapi.Config, error) { return clientcmd.Load(k.Text) }
	}
	file, err := load()
	if err != nil {
		return nil, explainLoadError(name, err)
	}
	if err := checkContext(file, cmp.Or(k.Context, file.CurrentContext)); err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}

	if k.Text == nil {
		if err := checkSecretFiles(file, cmp.Or(k.Context, file.CurrentContext)); err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
	}

	overrides := &clientcmd.ConfigOverrides{CurrentContext: k.Context}
	isSet := func(path *string) bool { return *path != "" }
	switch {
	case k.Path == "" && k.Text == nil:
		// Only this loader falls back on the cluster that the pod runs in, which an empty file must not mean.
		return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides), nil
	case file.CurrentContext == "" && k.Context == "":
		return nil, fmt.Errorf("%s has no current-context", name)
	case k.Text != nil && slices.ContainsFunc(clientcmd.GetConfigFileReferences(file), isSet):
		return nil, fmt.Errorf("%s refers to other files, which a pod lacks: "+
			"make one that does not with oc config view --flatten --minify", name)
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, k.Context, overrides, rules), nil
}
