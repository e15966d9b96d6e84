package cli

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/checkout"
	"github.com/nightshift/nightshift/hack/internal/rehearsal"
	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pipelines"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/tasks"
)

type rehearse struct {
	world
	format
	release, pipeline       string
	params, checkouts, skip []string
	printRun, verbose       bool
}

func rehearseCommand() *cobra.Command {
	r := new(rehearse)
	cmd := &cobra.Command{
		Use:   "rehearse [-f FILE...] [--release NAMESPACE/NAME]",
		Short: "Run the nightly pipeline against a sandbox, and show what it would publish",
		Long: `Run the nightly pipeline with the real task binaries, and show what it would publish.

Nothing is written outside a sandbox. With your own objects, their git repositories and registries are read.
With no arguments it runs a built-in sample, offline. In a checkout it builds and runs the working tree's tasks.`,
		Example: `  nightshift rehearse
  nightshift rehearse --release crt-redhat-acm-tenant/nightly-x7k2p
  nightshift rehearse -f saved/ --git https://github.com/openshift/hypershift=../hypershift`,
		RunE: r.run,
	}
	r.world.register(cmd, "the Konflux cluster")
	r.format.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&r.release, "release", "", "the Release, as NAMESPACE/NAME: on the live cluster, or with -f among the saved objects")
	flags.StringVar(&r.pipeline, "pipeline", "", "a Pipeline file to run instead of the shipped one")
	flags.StringArrayVarP(&r.params, "param", "p", nil, "set a param of the Pipeline, as name=value")
	flags.StringArrayVar(&r.checkouts, "git", nil, "read a repository from a local checkout, as URL=DIR")
	flags.StringSliceVar(&r.skip, "skip", nil, "leave out a task whose results nobody needs")
	flags.BoolVar(&r.printRun, "print-pipelinerun", false, "print the manual PipelineRun for the Release, with dryRun on, and run nothing")
	flags.BoolVarP(&r.verbose, "verbose", "v", false, "show each task's whole log")
	return cmd
}

func (r *rehearse) run(cmd *cobra.Command, args []string) (err error) {
	if len(args) > 0 && len(r.files) == 0 {
		return usagef("unexpected argument %q: files follow -f, and a Release follows --release", args[0])
	}
	r.files = append(r.files, args...) // what a shell makes of -f *.yaml
	run := rehearsal.Rehearsal{Skip: r.skip}
	if run.Params, err = pairs("-p", "name=value", r.params); err != nil {
		return err
	}
	dirs, err := checkouts(r.checkouts)
	if err != nil {
		return err
	}
	run.Env, run.Checkouts = r.taskEnv(dirs), slices.Sorted(maps.Keys(dirs))
	if run.Pipeline, err = r.readPipeline(cmd); err != nil {
		return err
	}
	if err := rehearsal.CheckParams(run.Pipeline, run.Params); err != nil {
		return codedError{err, exitUsage}
	}
	if err := r.startSandbox(); err != nil {
		return err
	}
	defer r.close()
	run.Sandbox = r.sandbox
	if run.References, err = r.stage(cmd); err != nil {
		return err
	}
	out := newPrinter(cmd.OutOrStdout())
	if r.printRun {
		return r.printPipelineRun(cmd.Context(), out, run)
	}
	if run.Tasks, run.Binaries, err = findTasks(cmd.Context()); err != nil {
		return err
	}
	return r.perform(cmd.Context(), out, run)
}

// taskEnv is what a task may see of the user's environment: enough to read git and registries.
func (r *rehearse) taskEnv(dirs map[string]string) []string {
	var mirrors []string
	for url, dir := range dirs {
		mirrors = append(mirrors, url+"="+dir)
	}
	env := []string{"NIGHTSHIFT_REQUEST_TIMEOUT=" + r.timeout.String()}
	if mirrors != nil {
		env = append(env, "NIGHTSHIFT_GIT="+strings.Join(mirrors, "\n"))
	}
	if authFile := task.FindAuthFile(); authFile != "" && !r.isSample() {
		authFile, _ = filepath.Abs(authFile)
		env = append(env, "AUTHFILE="+authFile)
	}
	for _, name := range []string{"PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (r *rehearse) isSample() bool { return len(r.files) == 0 && r.release == "" }

func (r *rehearse) readPipeline(cmd *cobra.Command) (*v1.Pipeline, error) {
	name := tekton.File("nightly-release-tag")
	text, err := fs.ReadFile(pipelines.Files, name)
	if root, found := checkout.Find(); found || r.pipeline != "" {
		name = cmp.Or(r.pipeline, root.Path("pipelines", name))
		text, err = saved.Text(name, cmd.InOrStdin())
	}
	if err != nil {
		return nil, err
	}
	pipeline, err := tekton.Parse[v1.Pipeline](cmd.Context(), text)
	if err != nil {
		return nil, fmt.Errorf("reading the Pipeline %s: %w", name, err)
	}
	return pipeline, nil
}

// findTasks returns the working tree's tasks, or else the embedded Tasks and the binaries beside this one.
func findTasks(ctx context.Context) (definitions fs.FS, binaries string, err error) {
	if root, found := checkout.Find(); found {
		binaries, err = root.BuildTasks(ctx)
		return os.DirFS(root.Path("tasks")), binaries, err
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	return tasks.Files, filepath.Dir(self), err
}

// stage fills the sandbox and returns the release to rehearse.
func (r *rehearse) stage(cmd *cobra.Command) (refs konflux.References, err error) {
	if r.isSample() {
		sample, err := r.sandbox.AddSample()
		if err != nil {
			return refs, err
		}
		rehearsal.GrantAccess(r.sandbox)
		return sample.References, nil
	}
	if len(r.files) > 0 {
		if err := r.loadFiles(cmd.InOrStdin()); err != nil {
			return refs, err
		}
	}
	source, err := r.cluster()
	if err != nil {
		return refs, err
	}
	release, err := r.chooseRelease()
	if err != nil {
		return refs, err
	}
	if refs, err = konflux.FindReferences(cmd.Context(), source, release); err == nil {
		err = rehearsal.Stage(cmd.Context(), r.sandbox, source, refs)
	}
	if err != nil && len(r.files) > 0 {
		err = fmt.Errorf("among the saved objects: %w", err)
	}
	return refs, err
}

// chooseRelease makes a Release up if the files hold none, but just one plan and one Snapshot.
func (r *rehearse) chooseRelease() (kube.Ref, error) {
	if r.release != "" {
		return r.ref(r.release)
	}
	cluster := r.sandbox.Konflux
	releases, plans, snapshots := cluster.List("Release"), cluster.List("ReleasePlan"), cluster.List("Snapshot")
	switch {
	case len(releases) == 1:
		return kube.RefOf(releases[0]), nil
	case len(releases) > 1:
		return kube.Ref{}, usagef("the files hold %d Releases: choose one, as in --release %s", len(releases), kube.RefOf(releases[len(releases)-1]))
	case len(plans) != 1 || len(snapshots) != 1:
		return kube.Ref{}, fmt.Errorf("the files hold no Release, and one cannot be made up from %d ReleasePlans and %d Snapshots: it takes one of each",
			len(plans), len(snapshots))
	}
	ref := kube.Ref{Namespace: plans[0].GetNamespace(), Name: "rehearsal"}
	cluster.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release, metadata: {namespace: %q, name: %q}, spec: {releasePlan: %q, snapshot: %q}}`,
		ref.Namespace, ref.Name, plans[0].GetName(), snapshots[0].GetName()))
	return ref, nil
}

func (r *rehearse) printPipelineRun(ctx context.Context, out printer, run rehearsal.Rehearsal) error {
	manual, err := rehearsal.ManualRun(ctx, r.sandbox.Konflux.Client(sandbox.AdminToken, r.policy()), run.Pipeline, run.References, run.Params)
	if err != nil {
		return err
	}
	if r.json {
		return out.json(manual)
	}
	text, err := tekton.Render(manual)
	if err == nil {
		_, err = out.out.Write(text)
	}
	return err
}
