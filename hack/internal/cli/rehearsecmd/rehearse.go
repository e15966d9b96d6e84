// Package rehearsecmd is nightshift rehearse.
package rehearsecmd

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/rehearsal"
	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pipelines"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

type rehearse struct {
	flags                      command.Flags
	release, pipeline          string
	params, checkouts, skip    []string
	printRun, verbose, offline bool
}

// Command returns nightshift rehearse.
func Command() *cobra.Command {
	r := new(rehearse)
	cmd := &cobra.Command{
		Use:   "rehearse [-f FILE...] [--release NAMESPACE/NAME]",
		Short: "Run the nightly pipeline against a sandbox, and show what it would publish",
		Long: `Run the nightly pipeline with the real task binaries, and show what it would publish.

Nothing is written outside a sandbox. With your own objects, their git repositories and registries are read.
With no arguments it runs a built-in sample, offline. In a checkout it builds and runs the working tree's tasks.`,
		Example: `  nightshift rehearse
  nightshift rehearse --pipeline nightly-release-tag-verified
  nightshift rehearse --release crt-redhat-acm-tenant/nightly-x7k2p
  nightshift rehearse -f saved/ --git https://github.com/openshift/hypershift=../hypershift`,
		RunE: r.rehearse,
	}
	r.flags.Register(cmd, command.Konflux)
	flags := cmd.Flags()
	flags.StringVar(&r.release, "release", "",
		"the Release, as NAMESPACE/NAME: on the live cluster, or with -f among the saved objects")
	flags.StringVar(&r.pipeline, "pipeline", "",
		"a Pipeline's file, or the name of a directory of pipelines/; by default "+catalog.Nightly+
			", or "+catalog.Verified+" if the admission refers to that")
	flags.StringArrayVarP(&r.params, "param", "p", nil, "set a param of the Pipeline, as name=value")
	flags.StringArrayVar(&r.checkouts, "git", nil, "read a repository from a local checkout, as URL=DIR")
	flags.StringSliceVar(&r.skip, "skip", nil, "leave out a task whose results nobody needs")
	flags.BoolVar(&r.offline, "offline", false, "ask no outside registry, and so check no image")
	flags.BoolVar(&r.printRun, "print-pipelinerun", false,
		"print the manual PipelineRun for the Release, with dryRun on and the Pipeline in it, and run nothing")
	flags.BoolVarP(&r.verbose, "verbose", "v", false, "show each task's whole log")
	return cmd
}

func (r *rehearse) rehearse(cmd *cobra.Command, args []string) (err error) {
	if len(args) > 0 && len(r.flags.Files) == 0 {
		return command.Usagef("unexpected argument %q: files follow -f, and a Release follows --release", args[0])
	}
	r.flags.Files = append(r.flags.Files, args...) // what a shell makes of -f *.yaml
	run := rehearsal.Rehearsal{Skip: r.skip, Offline: r.offline && !r.isSample()}
	if run.Params, err = command.Pairs("-p", "name=value", r.params); err != nil {
		return err
	}
	checkouts, err := r.checkoutDirs()
	if err != nil {
		return err
	}
	run.Checkouts = slices.Sorted(maps.Keys(checkouts))
	if run.Pipeline, err = readPipeline(cmd.Context(), cmp.Or(r.pipeline, catalog.Nightly), cmd.InOrStdin()); err != nil {
		return err
	}
	return r.flags.WithSandbox(cmd, func(env command.Env) error {
		run.Env = taskEnv(env.Timeout, checkouts, !r.isSample())
		return r.stageAndRun(cmd, env, run)
	})
}

func (r *rehearse) stageAndRun(cmd *cobra.Command, env command.Env, run rehearsal.Rehearsal) (err error) {
	ctx := cmd.Context()
	run.Sandbox = env.Sandbox
	if err := r.stage(cmd, env, &run); err != nil {
		return err
	}
	if err := rehearsal.CheckParams(run.Pipeline, run.Params); err != nil {
		return exit.With(err, exit.Usage)
	}
	if r.printRun {
		return printPipelineRun(ctx, env, run)
	}
	slow := time.AfterFunc(5*time.Second, func() { env.Stderr.Line("Compiling the tasks. Only the first time is slow.") })
	run.Tasks, run.Binaries, err = rehearsal.FindTasks(ctx)
	slow.Stop()
	if err != nil {
		return err
	}
	return r.perform(ctx, env, run)
}

func (r *rehearse) isSample() bool { return len(r.flags.Files) == 0 && r.release == "" }

// readPipeline takes a file, or the name of a directory of pipelines/ in the checkout or else in this program.
func readPipeline(ctx context.Context, name string, stdin io.Reader) (*v1.Pipeline, error) {
	files := fs.FS(pipelines.Files)
	if root, found := checkout.Find(); found {
		files = os.DirFS(root.Path("pipelines"))
	}
	text, err := fs.ReadFile(files, tekton.File(name))
	if err == nil {
		name = tekton.File(name)
		text, err = saved.Text("-", bytes.NewReader(text))
	} else {
		text, err = saved.Text(name, stdin)
	}
	if err != nil {
		return nil, err
	}
	pipeline, err := tekton.Parse[v1.Pipeline](ctx, text)
	if err != nil {
		return nil, fmt.Errorf("reading the Pipeline %s: %w", name, err)
	}
	return pipeline, nil
}

func printPipelineRun(ctx context.Context, env command.Env, run rehearsal.Rehearsal) error {
	cluster := env.Sandbox.Konflux.Client(sandbox.AdminToken, env.Policy())
	manual, err := rehearsal.ManualRun(ctx, cluster, run.Pipeline, run.References, run.Params)
	if err != nil {
		return err
	}
	text, err := manifest.Render(manual)
	if err != nil {
		return err
	}
	// YAML would let a value start a line of its own. JSON does not, and oc reads it just as well.
	isUnsafe := func(line string) bool { return task.SafeLine(line) != line }
	if env.JSON || slices.ContainsFunc(strings.Split(string(text), "\n"), isUnsafe) {
		return env.Out.JSON(manual)
	}
	env.Out.Lines(string(text))
	return nil
}
