package rollout_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// imageOf returns an image that is only ever a name. It has no source, so that not even broken code fetches one.
func imageOf(letter string) rollout.Image {
	return rollout.Image{Repository: "example.com/team/operator", Digest: "sha256:" + strings.Repeat(letter, 64)}
}

var (
	byDefault = imageOf("0")
	imageA    = imageOf("a")
	imageB    = imageOf("b")
	imageC    = imageOf("c")

	unpullable     = imageOf("d")
	failsInstall   = imageOf("e")
	crashes        = imageOf("f")
	neverAvailable = imageOf("1")
	degrades       = imageOf("2")
)

const (
	overridesMap = "hypershift-override-images"
	flagsMap     = "hypershift-operator-install-flags"
	recordKey    = "nightshift.hypershift.openshift.io/rollout"

	// Only the Override under test has this token.
	overrideToken = "override"
)

// A fleet's hub and its one hosting cluster, mc-1, are the sandbox's two clusters. The stand-ins have no clock: they
// act each time that the Override logs that it waits for something.
type fleet struct {
	*sandbox.Sandbox
	rollout.Override
	rollout.Options
	// undoOnly is the image to undo.
	undoOnly     string
	t            *testing.T
	hub, hosting *sandbox.Cluster
	agent        *acm.Agent
	node         acm.Node

	// whileWaiting is what the stand-ins do. It is catchUp, unless a test sets another.
	whileWaiting func()
	// logged holds the messages of the last run.
	logged []string

	mu sync.Mutex
	// stop cancels the run that is under way, and looks counts that run's reads of the operator's Deployment.
	stop  context.CancelFunc
	looks int
	// handlers answer the Override's requests, by the last part of the path.
	handlers map[string]handler
}

type handler func(w http.ResponseWriter, r *http.Request, next http.Handler)

func newFleet(t *testing.T) *fleet {
	t.Parallel()
	s := tasktest.Sandbox(t)
	f := &fleet{Sandbox: s, t: t, hub: s.Konflux, hosting: s.CI, handlers: map[string]handler{}}
	f.agent = &acm.Agent{
		Hub:     f.hub.Client(sandbox.AdminToken, tasktest.Quick),
		Hosting: f.hosting.Client(sandbox.AdminToken, tasktest.Quick),
		Cluster: "mc-1", Default: byDefault.String(), Degrades: degrades.String(), RetryAfter: time.Nanosecond,
	}
	f.node = acm.Node{
		Cluster:    f.agent.Hosting,
		Unpullable: unpullable.String(), FailsInstall: failsInstall.String(),
		Crashes: crashes.String(), NeverAvailable: neverAvailable.String(),
	}
	f.agent.Install()
	f.node.Step()
	f.whileWaiting = f.catchUp

	f.hub.Grant(overrideToken, sandbox.Rule("get,list", "*", "*"), sandbox.Rule("create,patch,delete", "", "configmaps"))
	f.hosting.Grant(overrideToken, sandbox.Rule("get,list", "*", "*"))
	f.connect(tasktest.Quick)
	f.Settle, f.AllowUnverified = rollout.NoSettling, true
	f.Log = &logrus.Logger{Out: io.Discard, Formatter: f, Level: logrus.InfoLevel}
	s.Intercept(f.serve)
	return f
}

func (f *fleet) connect(policy network.Policy) {
	f.Hub = f.hub.Client(overrideToken, policy)
	f.Hosting = map[string]*kube.Client{"mc-1": f.hosting.Client(overrideToken, policy)}
}

// addCluster adds a cluster that can only be asked to change, as there is no client for it.
func (f *fleet) addCluster(name string) {
	f.hub.PutYAML(fmt.Sprintf(`{apiVersion: addon.open-cluster-management.io/v1alpha1, kind: ManagedClusterAddOn,
 metadata: {namespace: %s, name: hypershift-addon}}`, name))
}

// catchUp lets the agent start a job, the job end, the agent change the Deployment, and that roll out.
func (f *fleet) catchUp() {
	for range 2 {
		f.agent.Step()
		f.node.Step()
	}
}

// freeze keeps the stand-ins from acting, so that the clusters stay as the test sets them.
func (f *fleet) freeze() { f.whileWaiting = func() {} }

// Format is how the fleet reads the Override's log.
func (f *fleet) Format(entry *logrus.Entry) ([]byte, error) {
	f.logged = append(f.logged, entry.Message)
	if strings.HasPrefix(entry.Message, "Waiting for") {
		f.whileWaiting()
	}
	return nil, nil
}

func (f *fleet) log() string { return strings.Join(f.logged, "\n") }

// No run in these tests needs more looks. One that takes more is stuck, and is stopped so that its test fails at once.
const maxLooks = 9

func (f *fleet) serve(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
	if !strings.HasSuffix(r.Header.Get("Authorization"), overrideToken) {
		next.ServeHTTP(w, r)
		return
	}
	f.mu.Lock()
	name := path.Base(r.URL.Path)
	handle := f.handlers[name]
	if name == "operator" && handle == nil {
		f.looks++
	}
	if f.looks > maxLooks {
		f.stop()
	}
	f.mu.Unlock()
	if handle == nil {
		next.ServeHTTP(w, r)
		return
	}
	handle(w, r, next)
}

// handle puts h in front of the Override's requests for the object, or the list, of that name. nil removes it.
func (f *fleet) handle(name string, h handler) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.handlers[name] = h
}

func answerWith(status int) handler {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { http.Error(w, "injected", status) }
}

// refuse answers requests of one method with 403, and passes the others on.
func refuse(method string) handler {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == method {
			http.Error(w, "injected", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// begin returns the context of a new run.
func (f *fleet) begin() context.Context {
	f.mu.Lock()
	defer f.mu.Unlock()
	ctx, stop := context.WithCancel(f.t.Context())
	f.stop = stop
	f.looks = 0
	f.logged = nil
	return ctx
}

func (f *fleet) stopRun() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stop()
}

func (f *fleet) Apply(ctx context.Context, image rollout.Image, names ...string) ([]rollout.Result, error) {
	return rollout.Apply{Override: f.Override, Options: f.Options}.Run(ctx, image, rollout.List(names...))
}

func (f *fleet) Undo(ctx context.Context, names ...string) ([]rollout.Result, error) {
	return rollout.Undo{Override: f.Override, Image: f.undoOnly}.Run(ctx, names...)
}

func (f *fleet) apply(image rollout.Image) error {
	_, err := f.Apply(f.begin(), image, "mc-1")
	return err
}

func (f *fleet) undo() error {
	_, err := f.Undo(f.begin(), "mc-1")
	return err
}

func (f *fleet) mustApply(image rollout.Image) rollout.Result {
	f.t.Helper()
	results, err := f.Apply(f.begin(), image, "mc-1")
	tasktest.NoError(f.t, err)
	return results[0]
}

func (f *fleet) mustUndo() rollout.Result {
	f.t.Helper()
	results, err := f.Undo(f.begin(), "mc-1")
	tasktest.NoError(f.t, err)
	return results[0]
}

// wantWait stops a run once it waits for something that has the phrase. The test fails if it ends in any other way.
func (f *fleet) wantWait(phrase string, run func() error) {
	f.t.Helper()
	act, waited := f.whileWaiting, false
	defer func() { f.whileWaiting = act }()
	f.whileWaiting = func() {
		waited = strings.Contains(f.logged[len(f.logged)-1], phrase)
		if waited {
			f.stopRun()
		} else {
			act()
		}
	}
	if err := run(); err == nil || !waited {
		f.t.Errorf("the run did not wait for %q: it ended with %v, after\n%s", phrase, err, f.log())
	}
}

func (f *fleet) applyUntil(image rollout.Image, phrase string) {
	f.t.Helper()
	f.wantWait(phrase, func() error { return f.apply(image) })
}

// interrupt requests an image, and stops the run before the agent has seen that.
func (f *fleet) interrupt(image rollout.Image) {
	f.t.Helper()
	f.applyUntil(image, "the agent")
}

// set stores one of mc-1's ConfigMaps on the hub.
func (f *fleet) set(name, data string) {
	const format = `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: mc-1, name: %s}, data: %s}`
	f.hub.PutYAML(fmt.Sprintf(format, name, data))
}

// changeByHand sets the override as a person would, and leaves the record.
func (f *fleet) changeByHand(image rollout.Image) {
	f.hub.Patch("ConfigMap", fmt.Sprintf("data: {hypershift-operator: %q}", image))
}

func (f *fleet) setRecord(text string) {
	f.hub.Patch("ConfigMap", fmt.Sprintf("metadata: {annotations: {%s: %q}}", recordKey, text))
}

func (f *fleet) record() string {
	for _, configMap := range f.hub.List("ConfigMap") {
		if configMap.GetName() == overridesMap {
			return configMap.GetAnnotations()[recordKey]
		}
	}
	return ""
}

// configMaps runs a gjson query on the array of the hub's ConfigMaps.
func (f *fleet) configMaps(query string) string {
	return gjson.GetBytes(tasktest.Must(json.Marshal(f.hub.List("ConfigMap"))), query).Raw
}

// data returns the data of all the hub's ConfigMaps as a JSON array, and dataOf that of those with one name.
func (f *fleet) data() string { return f.configMaps("#.data") }

func (f *fleet) dataOf(name string) string {
	return f.configMaps(fmt.Sprintf("#(metadata.name==%q)#.data", name))
}

// versions changes with every write to the hub's ConfigMaps.
func (f *fleet) versions() string { return f.configMaps("#.metadata.resourceVersion") }

var deploymentResource = kube.Resource[json.RawMessage]{Group: "apps", Version: "v1", Resource: "deployments"}

var (
	operatorDeployment = kube.Ref{Namespace: "hypershift", Name: "operator"}
	agentDeployment    = kube.Ref{Namespace: acm.AgentNamespace, Name: "hypershift-addon-agent"}
)

// patch applies a merge patch, written in YAML, to one Deployment of the hosting cluster.
func (f *fleet) patch(deployment kube.Ref, patch string) {
	tasktest.Must(deploymentResource.Patch(f.t.Context(), f.agent.Hosting, deployment, sandbox.Objects(patch)[0].Object))
}

// running returns the image in the operator's Deployment.
func (f *fleet) running() string {
	operator := tasktest.Must(deploymentResource.Get(f.t.Context(), f.agent.Hosting, operatorDeployment))
	return gjson.GetBytes(*operator, "spec.template.spec.containers.0.image").Str
}

// putJob stores a job that was made that many hours after those of the stand-in.
func (f *fleet) putJob(name string, hour int, image rollout.Image, status string) {
	f.hosting.PutYAML(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job,
 metadata: {namespace: %s, name: %s, creationTimestamp: %q},
 spec: {template: {spec: {containers: [{name: hypershift-operator, image: %q}]}}}, status: {%s}}`,
		acm.AgentNamespace, name, today.Add(time.Duration(hour)*time.Hour).Format(time.RFC3339), image, status))
}

func statesOf(results []rollout.Result) (states []rollout.State) {
	for _, result := range results {
		states = append(states, result.State)
	}
	return states
}

// wantWarnings fails the test unless the result has one warning for each phrase, in that order.
func wantWarnings(t *testing.T, result rollout.Result, phrases ...string) {
	t.Helper()
	if len(result.Warnings) != len(phrases) {
		t.Fatalf("got the warnings %q, want %q", result.Warnings, phrases)
	}
	for i, phrase := range phrases {
		tasktest.Contains(t, result.Warnings[i], phrase)
	}
}

const cpoInactive = "CPO overrides are inactive"
