// Package setupcmd has the commands that set a team up: init, render, credentials and check.
package setupcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/nightshift/nightshift/hack/internal/catalog"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/setup"
	"github.com/nightshift/nightshift/tasks"
)

// Commands returns them all.
func Commands() []*cobra.Command {
	return []*cobra.Command{initCommand(), renderCommand(), credentialsCommand(), checkCommand()}
}

func configPath(cmd *cobra.Command) string { return cmp.Or(command.ConfigPath(cmd), setup.FileName) }

func readConfig(cmd *cobra.Command) (*setup.Config, error) {
	config, err := setup.Read(configPath(cmd))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s: write one with nightshift init, or name yours with --config", configPath(cmd))
	}
	return config, err
}

// common are the flags of a command that works from the file.
type common struct {
	output  command.OutputFlag
	timeout time.Duration
}

func (c *common) register(cmd *cobra.Command) {
	c.output.Register(cmd)
	cmd.Flags().DurationVar(&c.timeout, "request-timeout", 30*time.Second, "how long a request may go without progress")
}

func (c *common) env(cmd *cobra.Command) command.Env {
	return command.Env{Output: c.output.Output(cmd), Stderr: display.New(cmd.ErrOrStderr()), Timeout: c.timeout}
}

// pinCatalog returns a reference with its digest, so that the file gives the same bytes for ever.
func pinCatalog(ctx context.Context, env command.Env, given string) (string, error) {
	if given == "" {
		return "", nil
	}
	ref, err := registry.ParseReference(given)
	if err != nil {
		return "", command.Usagef("--catalog: %w", err)
	}
	if registry.Split(given).Digest != "" {
		return given, nil
	}
	client, err := env.Registry()
	if err != nil {
		return "", err
	}
	digest, err := client.Resolve(ctx, ref)
	if err != nil {
		return "", fmt.Errorf("reading the catalog %s: %w", given, err)
	}
	return given + "@" + digest.String(), nil
}

// newRenderer reads the file's catalog, if it names one.
func newRenderer(ctx context.Context, env command.Env, config *setup.Config) (setup.Renderer, error) {
	renderer := setup.Renderer{Config: config, Task: tasks.Read}
	if config.Catalog == "" {
		return renderer, nil
	}
	client, err := env.Registry()
	if err != nil {
		return renderer, err
	}
	ref, _ := registry.ParseReference(config.Catalog) // Parse has read it.
	lock, err := images.PullCatalog(ctx, client, ref)
	renderer.Catalog = catalog.PinsOf(lock)
	return renderer, err
}

// logins are the user's own, on each cluster. A flag wins over the file.
type logins struct {
	konflux, ci, hub kube.Kubeconfig
	hosting          string
}

func (l *logins) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&l.konflux.Path, "kubeconfig", "",
		"the kubeconfig of the Konflux cluster, and by default of the others")
	flags.StringVar(&l.konflux.Context, "context", "", "the kubeconfig's context for the Konflux cluster")
	flags.StringVar(&l.ci.Path, "ci-kubeconfig", "", "the kubeconfig of the CI cluster")
	flags.StringVar(&l.ci.Context, "ci-context", "", "the kubeconfig's context for the CI cluster")
	flags.StringVar(&l.hub.Path, "hub-kubeconfig", "", "the kubeconfig of the ACM hub")
	flags.StringVar(&l.hub.Context, "hub-context", "", "the kubeconfig's context for the ACM hub")
	flags.StringVar(&l.hosting, "hosting-kubeconfig", "",
		"a kubeconfig with a context named after each hosting cluster (default: the hub's kubeconfig)")
}

// connect returns nil for a CI cluster or a hub that nothing names. The current context is never taken for those.
func (l *logins) connect(env command.Env, contexts setup.Contexts) (konflux, ci, hub *kube.Client, err error) {
	other := func(name string, given kube.Kubeconfig, ofFile string) (*kube.Client, error) {
		path := cmp.Or(given.Path, l.konflux.Path)
		context := cmp.Or(given.Context, command.FileContext(ofFile, path))
		if context == "" && given.Path == "" {
			return nil, nil
		}
		client, err := kube.Kubeconfig{Path: path, Context: context}.Connect(env.Policy())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return client, nil
	}
	own := kube.Kubeconfig{
		Path: l.konflux.Path, Context: cmp.Or(l.konflux.Context, command.FileContext(contexts.Konflux, l.konflux.Path)),
	}
	if konflux, err = own.Connect(env.Policy()); err != nil {
		return nil, nil, nil, fmt.Errorf("the Konflux cluster: %w", err)
	}
	ci, noCI := other("the CI cluster", l.ci, contexts.CI)
	hub, noHub := other("the hub", l.hub, contexts.Hub)
	return konflux, ci, hub, cmp.Or(noCI, noHub)
}

func (l *logins) hostingContexts() kube.Kubeconfig {
	return kube.Kubeconfig{Path: cmp.Or(l.hosting, l.hub.Path, l.konflux.Path)}
}
