package kube

import (
	"errors"
	"fmt"
	"io/fs"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/nightshift/nightshift/pkg/network"
)

// Kubeconfig says where a cluster's address and credential are. The zero value finds them as kubectl does.
type Kubeconfig struct {
	Path    string
	Context string
	// NoPlugins refuses a credential that needs another program, as a task's image has none.
	NoPlugins bool
}

// Connect returns a client for the kubeconfig's cluster. It makes no request.
func (k Kubeconfig) Connect(policy network.Policy) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = k.Path, nil
	overrides := &clientcmd.ConfigOverrides{CurrentContext: k.Context}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	if k.Path != "" {
		// The deferred loader would take an empty file to mean the cluster that this pod runs in.
		file, err := rules.Load()
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return nil, err
		} else if err != nil { // The decoder's message can quote the file.
			return nil, fmt.Errorf("%s is not a kubeconfig in YAML or JSON: is it a bare token, or still in base64?", k.Path)
		}
		if file.CurrentContext == "" && k.Context == "" {
			return nil, fmt.Errorf("the kubeconfig %s has no current-context", k.Path)
		}
		loader = clientcmd.NewNonInteractiveClientConfig(*file, k.Context, overrides, rules)
	}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: log in, or name a kubeconfig in KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if k.NoPlugins && (config.ExecProvider != nil || config.AuthProvider != nil) {
		return nil, errors.New("the kubeconfig logs in through an exec plugin or auth provider, which a task cannot run: " +
			"use one that holds a service account's token")
	}
	client, err := New(config, policy)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	client.namespace, _, err = loader.Namespace()
	return client, err
}
