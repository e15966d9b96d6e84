package rollout_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func imageOf(letter string) rollout.Image {
	return rollout.Image{
		Repository: "example.com/team/operator", Digest: "sha256:" + strings.Repeat(letter, 64),
		Source: changelog.Point{Repository: "https://example.com/openshift/hypershift", Commit: strings.Repeat(letter, 40)},
	}
}

var (
	byDefault, imageA, imageB, imageC = imageOf("0"), imageOf("a"), imageOf("b"), imageOf("c")
	unpullable, failsInstall, crashes = imageOf("d"), imageOf("e"), imageOf("f")
)

// A fleet's hub and its one hosting cluster, mc-1, are the sandbox's two clusters.
type fleet struct {
	*sandbox.Sandbox
	rollout.Override
	t            *testing.T
	hub, hosting *sandbox.Cluster
	stopAgent    func()
}

func newFleet(t *testing.T) *fleet {
	t.Parallel()
	s := tasktest.Sandbox(t)
	hub, hosting := s.Konflux.Client(sandbox.AdminToken, tasktest.Quick), s.CI.Client(sandbox.AdminToken, tasktest.Quick)
	agent := &acm.Agent{Hub: hub, Hosting: hosting, Cluster: "mc-1", Default: byDefault.String()}
	node := acm.Node{Cluster: hosting, Unpullable: unpullable.String(), FailsInstall: failsInstall.String(), Crashes: crashes.String()}
	agent.Install()
	node.Step()
	f := &fleet{
		Sandbox: s, t: t, hub: s.Konflux, hosting: s.CI, stopAgent: acm.Run(10*time.Millisecond, agent.Step, node.Step),
		Override: rollout.Override{Hub: hub, Hosting: map[string]*kube.Client{"mc-1": hosting}, Timeout: time.Minute},
	}
	t.Cleanup(f.stopAgent)
	return f
}

func (f *fleet) set(name, data string) {
	f.hub.PutYAML(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: mc-1, name: %s}, data: %s}`, name, data))
}

// data is that of all the hub's ConfigMaps.
func (f *fleet) data() string {
	return gjson.GetBytes(tasktest.Must(json.Marshal(f.hub.List("ConfigMap"))), "#.data").Raw
}

func (f *fleet) running() string {
	return gjson.GetBytes(tasktest.Must(f.hosting.List("Deployment")[0].MarshalJSON()), "spec.template.spec.containers.0.image").Str
}

func (f *fleet) apply(image rollout.Image) error {
	_, err := f.Apply(f.t.Context(), image, "mc-1")
	return err
}

func (f *fleet) undo() error {
	_, err := f.Undo(f.t.Context(), "mc-1")
	return err
}

// interrupted stops a rollout once its first write has been stored.
func (f *fleet) interrupted(image rollout.Image) {
	ctx, stop := context.WithCancel(f.t.Context())
	defer stop()
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if next.ServeHTTP(w, r); server == "konflux" && r.Method != http.MethodGet {
			stop()
		}
	})
	_, err := f.Apply(ctx, image, "mc-1")
	f.Intercept(nil)
	tasktest.ErrorContains(f.t, err, "canceled")
}

const overrides, flags = "hypershift-override-images", "hypershift-operator-install-flags"

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()
	hub := s.Konflux.Client(sandbox.AdminToken, network.Policy{})
	(&acm.Agent{Hub: hub, Hosting: hub, Cluster: "mc-1", Default: byDefault.String()}).Install()

	results, _ := rollout.Override{Hub: hub}.Apply(context.Background(), imageA, "mc-1")
	fmt.Println(results[0].State)
	// Output: requested, not verified
}

func TestUndoAfterAnInterruptedAndRepeatedRollout(t *testing.T) {
	for name, data := range map[string]string{"a value": fmt.Sprintf("{other: kept, hypershift-operator: %q}", imageA), "no key": "{other: kept}"} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			f.set(overrides, data)
			f.set(flags, "{installFlagsToAdd: --metrics-set All}")
			before := f.data()
			f.EnableCPOOverrides = true
			f.interrupted(imageB)
			results := tasktest.Must(f.Apply(t.Context(), imageB, "mc-1"))
			tasktest.Equal(t, []any{results[0].State, results[0].Warnings, f.running()}, []any{rollout.Verified, []string(nil), imageB.String()})
			tasktest.Contains(t, f.data(), `"other":"kept"`, "--metrics-set All --enable-cpo-overrides")

			for range 2 {
				tasktest.NoError(t, f.undo())
				tasktest.Equal(t, f.data(), before)
				tasktest.Equal(t, f.running(), map[string]rollout.Image{"a value": imageA, "no key": byDefault}[name].String())
			}
			tasktest.ErrorContains(t, f.apply(imageB), "backed out")
			tasktest.NoError(t, f.apply(imageC))
			tasktest.ErrorContains(t, f.apply(imageB), "backed out")
			f.Force = true
			tasktest.NoError(t, f.apply(imageB))
		})
	}
}

func TestUndoLeavesOnlyItsRecord(t *testing.T) {
	f := newFleet(t)
	f.EnableCPOOverrides = true
	tasktest.NoError(t, f.apply(imageA))
	tasktest.NoError(t, f.undo())
	tasktest.Equal(t, f.data(), "[{}]")
	tasktest.EqualJSON(t, f.hub.List("ConfigMap")[0].GetAnnotations()["nightshift.hypershift.openshift.io/rollout"], fmt.Sprintf(
		`{"format": 1, "image": %q, "previous": null, "verified": true, "addedFlag": true, "madeFlags": true, "undone": true, "backedOut": [%q]}`, imageA, imageA.Digest))
}

func TestFailedRolloutIsNotWhatUndoRestores(t *testing.T) {
	for complaint, bad := range map[string]rollout.Image{"cannot pull": unpullable, "install job failed": failsInstall, "1 old ones left": crashes} {
		t.Run(complaint, func(t *testing.T) {
			f := newFleet(t)
			tasktest.NoError(t, f.apply(imageA))
			if bad == crashes {
				f.Timeout = 4 * time.Second
			}
			tasktest.ErrorContains(t, f.apply(bad), complaint, "rollout undo")
			f.Timeout = time.Minute
			tasktest.NoError(t, f.apply(imageB))
			tasktest.NoError(t, f.undo())
			tasktest.Equal(t, f.running(), imageA.String())
		})
	}
}

func TestStaleHealthIsNoSuccess(t *testing.T) {
	f := newFleet(t)
	f.stopAgent()
	f.hosting.PutYAML(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: %s, name: hypershift-install-job-old},
 spec: {template: {spec: {containers: [{name: hypershift-operator, image: %q}]}}}, status: {succeeded: 1}}`, acm.AgentNamespace, imageB))
	f.Timeout = 2 * time.Second
	tasktest.ErrorContains(t, f.apply(imageB), "gave up", byDefault.String()+" is still running")
}

func TestSomeoneElsesChange(t *testing.T) {
	f := newFleet(t)
	f.Settle = time.Hour
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "konflux" && f.running() == imageA.String() {
			f.hub.Patch("ConfigMap", fmt.Sprintf("data: {hypershift-operator: %q}", imageB))
		}
		next.ServeHTTP(w, r)
	})
	tasktest.ErrorContains(t, f.apply(imageA), "someone else", imageA.Digest, imageB.Digest)
	tasktest.ErrorContains(t, f.undo(), "someone else")
	tasktest.Contains(t, f.data(), imageB.Digest)
}

func TestWriteIsGuarded(t *testing.T) {
	f := newFleet(t)
	f.set(overrides, "{}")
	var once sync.Once
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "konflux" && r.Method == http.MethodPatch {
			once.Do(func() { f.hub.Patch("ConfigMap", fmt.Sprintf("data: {hypershift-operator: %q}", imageC)) })
		}
		next.ServeHTTP(w, r)
	})
	tasktest.NoError(t, f.apply(imageA))
	tasktest.NoError(t, f.undo())
	tasktest.Equal(t, f.running(), imageC.String())
}

func TestWhyTheAgentWouldIgnoreIt(t *testing.T) {
	const agent = `spec: {template: {spec: {containers: [{name: hypershift-addon-agent, %s}]}}}`
	for complaint, arrange := range map[string]func(*fleet){
		"no ManagedClusterAddOn": func(f *fleet) { f.hub.Delete("ManagedClusterAddOn") },
		"not Available": func(f *fleet) {
			f.hub.Patch("ManagedClusterAddOn", `status: {conditions: [{type: Available, status: "False"}]}`)
		},
		"disableHOManagement": func(f *fleet) {
			f.hub.PutYAML(`{apiVersion: addon.open-cluster-management.io/v1alpha1, kind: AddOnDeploymentConfig,
 metadata: {namespace: multicluster-engine, name: hypershift-addon-deploy-config}, spec: {customizedVariables: [{name: disableHOManagement, value: "true"}]}}`)
		},
		"not-by-mce": func(f *fleet) {
			f.hosting.Patch("Deployment", `metadata: {annotations: {hypershift.open-cluster-management.io/not-by-mce: "true"}}`)
		},
		"DISABLE_HO_MANAGEMENT": func(f *fleet) {
			f.hosting.Patch("Deployment", fmt.Sprintf(agent, `env: [{name: DISABLE_HO_MANAGEMENT, value: "True"}]`))
		},
		"--with-image-override": func(f *fleet) {
			f.hosting.Patch("Deployment", fmt.Sprintf(agent, `args: [--with-image-override=false]`))
		},
		"is the managed cluster mc-2": func(f *fleet) { f.hosting.Patch("Deployment", fmt.Sprintf(agent, `args: [--cluster-name=mc-2]`)) },
		"no available replica":        func(f *fleet) { f.hosting.Patch("Deployment", `status: {availableReplicas: 0}`) },
		"has no tag": func(f *fleet) {
			f.hosting.Patch("ConfigMap", "data: {imagestream: "+base64.StdEncoding.EncodeToString([]byte("spec: {tags: []}"))+"}")
		},
	} {
		t.Run(complaint, func(t *testing.T) {
			f := newFleet(t)
			f.stopAgent()
			arrange(f)
			tasktest.ErrorContains(t, f.apply(imageA), "nothing was changed", complaint)
			tasktest.Equal(t, f.data(), "[]")
		})
	}
}

func TestStopsAtTheFirstFailure(t *testing.T) {
	f := newFleet(t)
	results, err := f.Apply(t.Context(), imageA, "mc-1", "mistyped", "mc-3")
	tasktest.ErrorContains(t, err, "cluster mistyped")
	tasktest.Equal(t, []rollout.State{results[0].State, results[1].State, results[2].State}, []rollout.State{rollout.Verified, rollout.Failed, rollout.Untouched})
	tasktest.Contains(t, results[0].Warnings[0], "CPO overrides are inactive")
}

func TestRecordOfALaterFormatIsLeftAlone(t *testing.T) {
	f := newFleet(t)
	f.set(overrides, "{}")
	tasktest.ErrorContains(t, f.undo(), "no rollout to undo")
	f.hub.Patch("ConfigMap", `metadata: {annotations: {nightshift.hypershift.openshift.io/rollout: '{"format": 2}'}}`)
	tasktest.ErrorContains(t, f.apply(imageA), "later nightshift")
}

func TestForwardOnly(t *testing.T) {
	f := newFleet(t)
	older, newer, newest := imageA, imageB, imageC
	newest.Nightly = "0.0.1-0.nightly-2026-10-03-000000"
	f.ForwardOnly, older.Nightly, newer.Nightly = true, "0.0.9-0.nightly-2026-10-01-000000", "0.0.1-0.nightly-2026-10-02-000000"
	tasktest.NoError(t, f.apply(newer))
	tasktest.NoError(t, f.apply(newest))
	for range 2 {
		result := tasktest.Must(f.Apply(t.Context(), older, "mc-1"))[0]
		tasktest.Equal(t, result.State, rollout.Skipped)
		tasktest.Contains(t, result.Warnings[0], "is older than")
		tasktest.NoError(t, f.undo())
	}
	tasktest.Equal(t, f.running(), newer.String())
}

func TestJobForAnotherImageHoldsSuccessBack(t *testing.T) {
	f := newFleet(t)
	tasktest.NoError(t, f.apply(imageA))
	f.hosting.PutYAML(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: %s, name: hypershift-install-job-slow},
 spec: {template: {spec: {containers: [{name: hypershift-operator, image: %q}]}}}, status: {active: 1}}`, acm.AgentNamespace, imageB))
	f.Timeout = 2 * time.Second
	tasktest.ErrorContains(t, f.apply(imageA), "hypershift-install-job-slow")
}
