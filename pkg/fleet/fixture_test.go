package fleet_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/nightshift/nightshift/pkg/fleet"
	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func imageOf(letter string) rollout.Image {
	return rollout.Image{Repository: "example.com/team/operator", Digest: "sha256:" + strings.Repeat(letter, 64)}
}

var byDefault, imageA, imageB = imageOf("0"), imageOf("a"), imageOf("b")

const (
	token = "rollout"
	// The clusters are canary, stage-1 to stage-3, prod-1 to prod-3 and dev.
	threeWaves = `
waves:
  - {name: canary, clusters: [canary], soak: 1h}
  - {name: stage, selector: env=stage, parallel: 2, soak: 30m}
  - {name: rest, selector: env=prod, exclude: [prod-3], parallel: 25}
`
	agentDelay, settle = 2 * time.Minute, 30 * time.Second
)

var inWaves = [][]string{{"canary"}, {"stage-1", "stage-2", "stage-3"}, {"prod-1", "prod-2"}}

// A fixture is a fleet in memory, under a simulated clock, and an account with the sample's rights.
type fixture struct {
	*acm.Fleet
	t       *testing.T
	rollout fleet.Rollout
	log     *bytes.Buffer

	mutex sync.Mutex
	// intercept, if set, stands in front of the hub and the proxy.
	intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)
	// changes are those of the overrides, in order.
	changes []change
}

type change struct {
	at             time.Time
	cluster, image string
}

var sampleRules = sync.OnceValue(func() (rules []rbacv1.PolicyRule) {
	text := tasktest.Must(os.ReadFile("../../pipelines/nightly-rollout/samples/rbac-hub.yaml"))
	for _, object := range sandbox.Objects(string(text)) {
		var role rbacv1.Role
		_ = json.Unmarshal(tasktest.Must(object.MarshalJSON()), &role)
		rules = append(rules, role.Rules...)
	}
	return rules
})

func simulate(t *testing.T, plan string, test func(*fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, Fleet: &acm.Fleet{Hub: sandbox.NewCluster(), Default: byDefault.String()}}
		f.Hub.Grant(token, sampleRules()...)
		for _, name := range append(slices.Concat(inWaves...), "prod-3", "dev") {
			env, _, _ := strings.Cut(name, "-")
			member := f.Add(name, "env: "+env)
			member.Grant(token, sampleRules()...)
			member.SetAgent(agentDelay, false)
		}
		policy := network.Policy{}.WithTransport(sandbox.InProcess(http.HandlerFunc(f.serve)))
		override := &f.rollout.Override
		override.Hub = tasktest.Must(kube.New(&rest.Config{Host: "https://hub.invalid", BearerToken: token}, policy))
		override.Settle, override.Poll, f.rollout.Options.Interval = settle, time.Minute, 5*time.Minute
		override.Log, f.log = tasktest.Log()
		f.rollout.Layout = tasktest.Must(tasktest.Must(fleet.ParsePlan([]byte(plan))).Resolve(t.Context(), override.Hub))
		f.connect()
		test(f)
	})
}

// connect reaches the clusters of the layout through the proxy.
func (f *fixture) connect() {
	const proxy = "https://proxy.invalid"
	tasktest.Must(f.rollout.Override.Connect(f.t.Context(), kube.Kubeconfig{}, network.Policy{}, proxy, f.all()))
}

func (f *fixture) all() []string { return f.rollout.Layout.Clusters() }

func (f *fixture) serve(w http.ResponseWriter, r *http.Request) {
	next := http.Handler(f.Fleet)
	if r.URL.Host == "hub.invalid" {
		next = http.HandlerFunc(f.serveHub)
	}
	f.mutex.Lock()
	intercept := f.intercept
	f.mutex.Unlock()
	if intercept == nil {
		next.ServeHTTP(w, r)
	} else {
		intercept(w, r, next)
	}
}

func (f *fixture) serveHub(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet || !strings.Contains(r.URL.Path, "/configmaps") {
		f.Hub.ServeHTTP(w, r)
		return
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	cluster := strings.Split(r.URL.Path, "/")[4]
	before := f.requested(cluster)
	f.Hub.ServeHTTP(w, r)
	if after := f.requested(cluster); after != before {
		f.changes = append(f.changes, change{time.Now(), cluster, after})
	}
}

func (f *fixture) setIntercept(intercept func(http.ResponseWriter, *http.Request, http.Handler)) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.intercept = intercept
}

// refuse answers with code each request that has part in its "METHOD URL".
func (f *fixture) refuse(part string, code int) {
	f.setIntercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.Method+" "+r.URL.String(), part) {
			http.Error(w, "injected", code)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func (f *fixture) requested(cluster string) string {
	stored := f.Hub.Get("", "configmaps", kube.Ref{Namespace: cluster, Name: "hypershift-override-images"})
	if stored == nil {
		return ""
	}
	image, _, _ := unstructured.NestedString(stored.Object, "data", "hypershift-operator")
	return image
}

func (f *fixture) run(image rollout.Image) ([]rollout.Result, error) {
	return f.rollout.Run(f.t.Context(), image)
}

func (f *fixture) mustRun(image rollout.Image) {
	f.t.Helper()
	_, err := f.run(image)
	tasktest.NoError(f.t, err)
}

// wantFailure expects a run to fail for this reason, with an error that has these names.
func (f *fixture) wantFailure(image rollout.Image, code reason.Code, names ...string) {
	f.t.Helper()
	expect.Reason(f.t, f.failure(image), code, names...)
}

// wantError is wantFailure for a sentinel.
func (f *fixture) wantError(image rollout.Image, sentinel error, names ...string) {
	f.t.Helper()
	expect.Is(f.t, f.failure(image), sentinel, names...)
}

func (f *fixture) wantReplacedNodes(image rollout.Image) {
	f.t.Helper()
	tasktest.Equal(f.t, f.harm(image).ReplacesNodes, true)
}

// harm returns what a run, which must fail for that, has done to the tenants.
func (f *fixture) harm(image rollout.Image) *rollout.Harm {
	f.t.Helper()
	err := f.failure(image)
	harm, hurt := errors.AsType[*rollout.Harm](err)
	if !hurt {
		f.t.Fatalf("this is no harm: %v", err)
	}
	return harm
}

// failure returns the error of a run that must fail.
func (f *fixture) failure(image rollout.Image) error {
	f.t.Helper()
	_, err := f.run(image)
	if err == nil {
		f.t.Fatal("the rollout succeeded")
	}
	return err
}

// runFor stops a run after some time, as a pipeline's timeout would.
func (f *fixture) runFor(limit time.Duration, image rollout.Image) {
	f.t.Helper()
	ctx, stop := context.WithTimeout(f.t.Context(), limit)
	defer stop()
	_, err := f.rollout.Run(ctx, image)
	expect.Is(f.t, err, network.ErrUnavailable)
}

// runUntilKilled lets a run make this many requests. Its later ones reach nobody, so it cannot clean up.
func (f *fixture) runUntilKilled(requests int64, image rollout.Image) (killed bool) {
	ctx, kill := context.WithCancel(f.t.Context())
	defer kill()
	var made atomic.Int64
	f.setIntercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if made.Add(1) > requests {
			kill()
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, r)
	})
	defer f.setIntercept(nil)
	_, _ = f.rollout.Run(ctx, image)
	return made.Load() > requests
}

// wantChanged expects exactly these clusters to have ever been given image.
func (f *fixture) wantChanged(image rollout.Image, clusters ...string) {
	f.t.Helper()
	var got []string
	for _, c := range f.changes {
		if c.image == image.String() {
			got = append(got, c.cluster)
		}
	}
	tasktest.Equal(f.t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(clusters)))
}

// wantRunning lets the agents catch up first.
func (f *fixture) wantRunning(image rollout.Image, clusters ...string) {
	f.t.Helper()
	for _, cluster := range clusters {
		f.Member(cluster).SetAgent(0, false)
		if running := f.Member(cluster).Running(); running != image.String() {
			f.t.Errorf("%s runs %s, want %s", cluster, running, image)
		}
		f.Member(cluster).SetAgent(agentDelay, false)
	}
}

// wantSoaked checks that no cluster got image before every cluster of the earlier waves had run it for their soak.
func (f *fixture) wantSoaked(image rollout.Image) {
	f.t.Helper()
	given := map[string]time.Time{}
	for _, c := range f.changes {
		if c.image != image.String() {
			continue
		}
		given[c.cluster] = c.at
		for _, wave := range f.rollout.Layout.Waves {
			if slices.Contains(wave.Clusters, c.cluster) {
				break
			}
			for _, earlier := range wave.Clusters {
				if at, was := given[earlier]; !was || c.at.Sub(at) < agentDelay+settle+wave.Soak.Duration {
					f.t.Errorf("%s was changed at %s, and %s at %s", c.cluster, c.at, earlier, at)
				}
			}
		}
	}
}

// after runs do in the background, once that much time has passed.
func after(wait time.Duration, do func()) { time.AfterFunc(wait, do) }
