package kube

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/network"
)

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
		return nil, reason.BadCredentials.Default("", err)
	}
	client, err := k.connect(loader, policy)
	return client, reason.BadCredentials.Default("", err)
}

// ConnectEach returns a client for each of the contexts that the kubeconfig has. It reads the file only once.
func (k Kubeconfig) ConnectEach(policy network.Policy, contexts []string) (map[string]*Client, error) {
	rules := k.rules()
	file, name, err := k.load(rules)
	if err != nil {
		return nil, reason.BadCredentials.Default("", err)
	}
	clients := map[string]*Client{}
	for _, context := range contexts {
		k.Context = context
		if file.Contexts[k.Context] == nil {
			continue
		}
		if err := k.check(file, name); err != nil {
			return nil, reason.BadCredentials.Default("", fmt.Errorf("the context %s: %w", k.Context, err))
		}
		loader := clientcmd.NewNonInteractiveClientConfig(*file, k.Context, &clientcmd.ConfigOverrides{}, rules)
		if clients[k.Context], err = k.connect(loader, policy); err != nil {
			return nil, reason.BadCredentials.Default("", fmt.Errorf("the context %s: %w", k.Context, err))
		}
	}
	return clients, nil
}

func (k Kubeconfig) connect(loader clientcmd.ClientConfig, policy network.Policy) (*Client, error) {
	if all, err := loader.RawConfig(); err == nil && k.Context != "" && all.Contexts[k.Context] == nil {
		return nil, fmt.Errorf("the kubeconfig has no such context: %s", k.Context)
	}
	config, err := loader.ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, errors.New("no cluster is configured: log in, or name a kubeconfig in KUBECONFIG")
	case k.NoPlugins && errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the kubeconfig names a file that a pod lacks (%w): "+
			"run nightshift credentials, or make one with oc config view --flatten --minify", err)
	case err != nil:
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
	if _, absent := os.Stat(k.Path); err != nil && errors.Is(absent, fs.ErrNotExist) {
		err = fmt.Errorf("%w; create that secret in the pipeline's namespace", err)
	}
	if err != nil {
		return nil, reason.BadCredentials.Errorf(secret, "the key kubeconfig of the secret %s: %w", secret, err)
	}
	client.secret = secret
	return client, nil
}

func (k Kubeconfig) rules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.Path
	rules.MigrationRules = nil
	return rules
}

// load also returns what messages call the file.
func (k Kubeconfig) load(rules clientcmd.ClientConfigLoader) (file *clientcmdapi.Config, name string, err error) {
	if k.Text != nil {
		name = cmp.Or(k.Path, "it")
		file, err = clientcmd.Load(k.Text)
	} else {
		name = cmp.Or(k.Path, "the kubeconfig")
		file, err = rules.Load()
	}
	if err != nil {
		return nil, "", explainLoadError(name, err)
	}
	return file, name, nil
}

func (k Kubeconfig) check(file *clientcmdapi.Config, name string) error {
	context := cmp.Or(k.Context, file.CurrentContext)
	err := checkContext(file, context)
	if err == nil && k.Text == nil {
		err = checkSecretFiles(file, context)
	}
	if err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	return nil
}

func (k Kubeconfig) loader() (clientcmd.ClientConfig, error) {
	rules := k.rules()
	file, name, err := k.load(rules)
	if err != nil {
		return nil, err
	}
	if err := k.check(file, name); err != nil {
		return nil, err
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

// Contexts returns the names of the kubeconfig's contexts, and the current one. One that cannot be read has none.
func (k Kubeconfig) Contexts() (names []string, current string) {
	file, _, err := k.load(k.rules())
	if err != nil {
		return nil, ""
	}
	return slices.Sorted(maps.Keys(file.Contexts)), file.CurrentContext
}
