package setupcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/setup"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

type initFlags struct {
	flags     command.Flags
	discovery setup.Discovery
	streams   []string
	dryRun    bool
}

func initCommand() *cobra.Command {
	i := new(initFlags)
	cmd := &cobra.Command{
		Use: "init -n NAMESPACE --catalog REF", Args: cobra.NoArgs,
		Short: "Read the tenant, write nightshift.yaml, and render what to apply",
		Long: `Read the tenant, write nightshift.yaml in the current directory, and render it. No cluster is changed.

It finds the application and its components in a recent Snapshot, and takes over an admission that publishes nightlies
already. If it cannot find something, it says which flag gives that. It never overwrites the file.`,
		Example: `  nightshift init -n widget-tenant --catalog "$CATALOG" --ci-context app.ci --stream widget/widget-nightly
  nightshift init -f saved/ --stream operator=widget/operator-nightly --stream cli=widget/cli-nightly`,
		RunE: i.flags.Run(i.run),
	}
	i.flags.Register(cmd, command.Konflux)
	cmd.Annotations = nil // There is no file yet to take defaults from.
	flags, given := cmd.Flags(), &i.discovery.Given
	flags.StringVar(&given.Catalog, "catalog", "", "the reference that make publish printed")
	flags.StringArrayVar(&i.streams, "stream", nil,
		"an imagestream for nightlies, as NAMESPACE/NAME, or as COMPONENT=NAMESPACE/NAME for each of several")
	flags.StringVar(&given.Contexts.CI, "ci-context", "", "the kubeconfig's context for the CI cluster, for the file")
	flags.StringVar(&given.Contexts.Hub, "hub-context", "", "the kubeconfig's context for the ACM hub, for the file")
	flags.StringVar(&given.Application, "application", "", "the application, if the tenant has several")
	flags.StringVar(&given.Names.Plan, "plan", "", "the ReleasePlan to take over, or the name for a new one")
	flags.StringVar(&i.discovery.Branch, "branch", "", "the branch that becomes nightlies (default: each repository's)")
	flags.StringSliceVar(&i.discovery.Selectable, "cluster", nil,
		"the clusters that the selectors of a rollout's waves may choose (default: those that they choose now)")
	flags.BoolVar(&i.dryRun, "dry-run", false, "print the file, and write nothing")
	return cmd
}

func (i *initFlags) run(cmd *cobra.Command, env command.Env, _ []string) error {
	ctx, path := cmd.Context(), configPath(cmd)
	exists := fmt.Errorf("%s exists already: edit it and run nightshift render, or move it away to start again", path)
	if _, err := os.Lstat(path); err == nil && !i.dryRun {
		return exists
	}
	if err := i.complete(cmd, env); err != nil {
		return err
	}
	text, notes, err := i.discovery.Run(ctx)
	if errors.Is(err, setup.ErrMustAsk) {
		return exit.With(err, exit.Usage)
	}
	if err != nil {
		return err
	}
	config, _ := setup.Parse(text) // Run has read it.
	if i.dryRun {
		env.Stderr.Warn(notes...)
		return env.Print(struct {
			File string `json:"file"`
		}{string(text)}, func() { env.Out.Lines(string(text)) })
	}
	result, err := prepare(ctx, env, config, path)
	if err != nil {
		return err
	}
	result.files[filepath.Base(path)], result.warnings = text, append(notes, result.warnings...)
	// Making the file first keeps a second init from overwriting it.
	made, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return exists
	}
	if err != nil {
		return err
	}
	_ = made.Close() // Nothing was written.
	if err := result.write(ctx, env, false); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	env.Progress().Line("\nRead %s. Then apply %s/ on the CI cluster, and run nightshift credentials.", path, setup.CI)
	return nil
}

// complete gives the discovery what the flags and the environment say.
func (i *initFlags) complete(cmd *cobra.Command, env command.Env) (err error) {
	d := &i.discovery
	d.Streams = map[string]string{}
	for _, text := range i.streams {
		component, stream, isPair := strings.Cut(text, "=")
		if !isPair {
			component, stream = "", text
		}
		if _, err := imagestream.ParseRef(stream); err != nil {
			return command.Usagef("--stream: %w", err)
		}
		if d.Streams[component] != "" {
			return command.Usagef("give each --stream its own component, as COMPONENT=NAMESPACE/NAME")
		}
		d.Streams[component] = stream
	}
	if d.Konflux, err = env.Cluster(); err != nil {
		return err
	}
	d.Given.Namespace, d.Git, d.Saved = env.Namespace(d.Konflux), env.Git(), env.Saved
	if env.Live() {
		// A later login to the CI cluster changes the current context.
		_, current := env.Kubeconfig.Contexts()
		d.Given.Contexts.Konflux = cmp.Or(env.Kubeconfig.Context, current)
	}
	if hub := d.Given.Contexts.Hub; hub != "" && len(d.Selectable) == 0 && env.Live() {
		if d.Hub, err = (kube.Kubeconfig{Path: env.Kubeconfig.Path, Context: hub}).Connect(env.Policy()); err != nil {
			return fmt.Errorf("the hub: %w", err)
		}
	}
	d.Given.Catalog, err = pinCatalog(cmd.Context(), env, d.Given.Catalog)
	return err
}
