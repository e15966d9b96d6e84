package cli

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/task"
)

// A world is where a command finds its objects: on live clusters, or in saved files served by a sandbox.
type world struct {
	kubeconfig kube.Kubeconfig
	namespace  string
	files      []string
	timeout    time.Duration
	sample     bool

	sandbox *sandbox.Sandbox
	dir     string
}

func (w *world) register(cmd *cobra.Command, cluster string) {
	flags := cmd.Flags()
	flags.StringVar(&w.kubeconfig.Path, "kubeconfig", "", "the kubeconfig of "+cluster)
	flags.StringVar(&w.kubeconfig.Context, "context", "", "the kubeconfig's context for "+cluster)
	flags.StringVarP(&w.namespace, "namespace", "n", "", "the namespace on "+cluster)
	flags.StringArrayVarP(&w.files, "filename", "f", nil, "read saved objects instead of a cluster: a file, a directory, or - for stdin")
	flags.DurationVar(&w.timeout, "request-timeout", 30*time.Second, "how long a request may go without progress")
}

func (w *world) offerSample(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&w.sample, "sample", false, "try the command on a built-in sample, offline")
	cmd.MarkFlagsMutuallyExclusive("sample", "filename")
}

// live is false where a write would only reach the sandbox.
func (w *world) live() bool { return len(w.files) == 0 && !w.sample }

// savedOnly makes a kind that no file holds unknown, rather than empty, but for the resources that are named.
func (w *world) savedOnly(mayBeEmpty ...string) {
	if len(w.files) > 0 {
		w.sandbox.Konflux.Partial, w.sandbox.Konflux.MayBeEmpty = true, mayBeEmpty
	}
}

func (w *world) now() time.Time {
	if w.sample {
		return sandbox.SampleNow
	}
	return time.Now()
}

func (w *world) registry() (*registry.Client, error) {
	return registry.New(w.policy(), task.FindRegistryLogins())
}

func (w *world) git() gitsource.Client {
	client := gitsource.Client{Network: w.policy()}
	if path := filepath.Join(os.Getenv("HOME"), ".git-credentials"); filepath.IsAbs(path) {
		if _, err := os.Stat(path); err == nil {
			client.CredentialsFile = path
		}
	}
	return client
}

func (w *world) policy() network.Policy { return network.Policy{Timeout: w.timeout} }

// startSandbox starts an empty sandbox, which close stops.
func (w *world) startSandbox() (err error) {
	if w.dir, err = os.MkdirTemp("", "nightshift-"); err == nil {
		w.sandbox = sandbox.Start(w.dir)
	}
	return err
}

func (w *world) close() {
	if w.sandbox != nil {
		w.sandbox.Close()
		_ = os.RemoveAll(w.dir)
	}
}

// run wraps a command: any saved objects are served for as long as it runs.
func (w *world) run(command func(*cobra.Command, printer, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		defer w.close()
		if !w.live() {
			if err := w.fillSandbox(cmd.InOrStdin()); err != nil {
				return err
			}
		}
		return command(cmd, newPrinter(cmd.OutOrStdout()), args)
	}
}

func (w *world) fillSandbox(stdin io.Reader) error {
	if err := w.startSandbox(); err != nil {
		return err
	}
	if !w.sample {
		return w.loadFiles(stdin)
	}
	w.namespace = cmp.Or(w.namespace, sandbox.SampleNamespace)
	_, err := w.sandbox.AddHistory()
	return err
}

var (
	knownKinds    = []string{"Release", "ReleasePlan", "ReleasePlanAdmission", "Snapshot", "ImageStream", "ReleasePayload"}
	clusterScoped = []string{"MultiClusterEngine", "ClusterExtension"}
)

// loadFiles puts the saved objects in the sandbox, each on the cluster that its kind belongs to.
func (w *world) loadFiles(stdin io.Reader) error {
	objects, err := saved.Read(w.files, stdin)
	if err != nil {
		return err
	}
	inTenant := func(o *unstructured.Unstructured) bool {
		return slices.Contains([]string{"Release", "ReleasePlan", "Snapshot"}, o.GetKind()) && o.GetNamespace() != ""
	}
	if i := slices.IndexFunc(objects, inTenant); i >= 0 {
		w.namespace = cmp.Or(w.namespace, objects[i].GetNamespace())
	}
	w.namespace = cmp.Or(w.namespace, "default")
	for _, object := range objects {
		if i := slices.IndexFunc(knownKinds, func(kind string) bool { return strings.EqualFold(kind, object.GetKind()) }); i >= 0 && knownKinds[i] != object.GetKind() {
			return fmt.Errorf("%s has the kind %s: write %s", object.GetName(), object.GetKind(), knownKinds[i])
		}
		if !slices.Contains(clusterScoped, object.GetKind()) {
			object.SetNamespace(cmp.Or(object.GetNamespace(), w.namespace))
		}
		object.SetName(cmp.Or(object.GetName(), object.GetGenerateName()+"saved"))
		switch object.GetKind() {
		case "ImageStream":
			var stream imagev1.ImageStream
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stream); err != nil {
				return fmt.Errorf("reading ImageStream %s: %w", object.GetName(), err)
			}
			w.sandbox.Streams.Put(&stream)
		case "ReleasePayload":
			w.sandbox.CI.Put(object)
		case "Secret":
			foldStringData(object)
			fallthrough
		default:
			w.sandbox.Konflux.Put(object)
		}
	}
	return nil
}

// foldStringData does what an API server does to a Secret that was typed by hand.
func foldStringData(secret *unstructured.Unstructured) {
	typed, _, _ := unstructured.NestedStringMap(secret.Object, "stringData")
	for key, value := range typed {
		_ = unstructured.SetNestedField(secret.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
	}
}

// cluster connects to the sandbox if that holds the objects, and otherwise to the live cluster.
func (w *world) cluster() (*kube.Client, error) {
	if !w.live() {
		return w.sandbox.Konflux.Client(sandbox.AdminToken, w.policy()), nil
	}
	client, err := w.kubeconfig.Connect(w.policy())
	if err == nil {
		w.namespace = cmp.Or(w.namespace, client.Namespace())
	}
	return client, err
}

// ref reads NAMESPACE/NAME, or a NAME in the command's namespace.
func (w *world) ref(text string) (kube.Ref, error) {
	if !strings.Contains(text, "/") {
		text = w.namespace + "/" + text
	}
	ref, err := kube.ParseRef(text)
	if err != nil {
		return ref, codedError{err, exitUsage}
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

// checkouts reads --git, whose directories become absolute.
func checkouts(values []string) (map[string]string, error) {
	found, err := pairs("--git", "URL=DIR", values)
	for url, dir := range found {
		if _, err := os.Stat(dir); err != nil {
			return nil, fmt.Errorf("--git: %w", err)
		}
		if found[url], err = filepath.Abs(dir); err != nil {
			return nil, err
		}
	}
	return found, err
}
