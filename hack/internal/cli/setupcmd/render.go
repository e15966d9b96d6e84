package setupcmd

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/nightshift/nightshift/hack/internal/saved"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/setup"
	"github.com/nightshift/nightshift/pkg/version"
)

func renderCommand() *cobra.Command {
	var flags common
	var catalog string
	var dryRun bool
	cmd := &cobra.Command{
		Use: "render", Args: cobra.NoArgs,
		Short: "Write the kustomize bases again, after an edit of nightshift.yaml or with a newer catalog",
		Long: `Write konflux/, ci/ and, with a rollout, hub/ and hosting/ beside nightshift.yaml.

The same file gives the same bytes. It replaces and deletes only files that it wrote.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, env, path := cmd.Context(), flags.env(cmd), configPath(cmd)
			config, err := readConfig(cmd)
			if err != nil {
				return err
			}
			var edited []byte
			if catalog != "" {
				if config, edited, err = withCatalog(ctx, env, path, catalog); err != nil {
					return err
				}
			}
			result, err := prepare(ctx, env, config, path)
			if err != nil {
				return err
			}
			if edited != nil {
				result.files[filepath.Base(path)] = edited
			}
			return result.write(ctx, env, dryRun)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&catalog, "catalog", "", "put this catalog in the file first")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list what would change, and write nothing")
	return cmd
}

// withCatalog returns the file with another catalog, both read and as text.
func withCatalog(ctx context.Context, env command.Env, path, catalog string) (*setup.Config, []byte, error) {
	pinned, err := pinCatalog(ctx, env, catalog)
	if err != nil {
		return nil, nil, err
	}
	text, err := saved.Text(path, nil)
	if err == nil {
		text, err = setup.WithCatalog(text, pinned)
	}
	if err != nil {
		return nil, nil, err
	}
	config, err := setup.Parse(text)
	return config, text, err
}

// A rendering is ready to be written.
type rendering struct {
	dir      string
	files    manifest.Files
	warnings []string
}

// prepare renders the file that is, or will be, at path. It writes nothing.
func prepare(ctx context.Context, env command.Env, config *setup.Config, path string) (*rendering, error) {
	renderer, err := newRenderer(ctx, env, config)
	if err != nil {
		return nil, err
	}
	rendered, err := renderer.Render()
	if err != nil {
		return nil, fmt.Errorf("%s, %w", path, err)
	}
	result := &rendering{dir: filepath.Dir(path), warnings: renderer.Missing()}
	if catalog := renderer.Catalog; catalog != nil && !catalog.IsOf(version.String()) {
		result.warnings = append(result.warnings, fmt.Sprintf("the catalog is of release %s, and this command is %s: "+
			"render again with the command of that release, which may grant other rights", catalog.Version, version.String()))
	}
	result.files, err = setup.Changes(rendered, result.dir)
	return result, err
}

func (r *rendering) write(ctx context.Context, env command.Env, dryRun bool) error {
	report := struct {
		Written  []string `json:"written"`
		Deleted  []string `json:"deleted"`
		Warnings []string `json:"warnings"`
		DryRun   bool     `json:"dryRun"`
	}{[]string{}, []string{}, append([]string{}, r.warnings...), dryRun}
	for _, name := range r.files.Stale(r.dir) {
		if r.files[name] == nil {
			report.Deleted = append(report.Deleted, filepath.Join(r.dir, name))
		} else {
			report.Written = append(report.Written, filepath.Join(r.dir, name))
		}
	}
	wrote, deleted := "Would write", "Would delete"
	if !dryRun {
		if err := r.files.Write(ctx, r.dir); err != nil {
			return err
		}
		wrote, deleted = "Wrote", "Deleted"
	}
	return env.Print(report, func() {
		for _, name := range report.Written {
			env.Out.Line("%s %s", wrote, name)
		}
		for _, name := range report.Deleted {
			env.Out.Line("%s %s", deleted, name)
		}
		if len(report.Written)+len(report.Deleted) == 0 {
			env.Out.Line("Nothing has changed.")
		}
		env.Stderr.Warn(report.Warnings...)
	})
}
