package konflux_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// newUnreleasedTenant is newTenant without the Release.
func newUnreleasedTenant(t *testing.T) *tenant {
	k := newTenant(t)
	k.Konflux.Delete("Release")
	return k
}

func (k *tenant) releaseByHand(t *testing.T, plan string) (*konflux.ManualRelease, error) {
	return konflux.ReleaseByHand(t.Context(), k.client, konflux.ManualRequest{Snapshot: widgetSnapshot, Plan: plan})
}

func (k *tenant) countReleases() int { return len(k.Konflux.List("Release")) }

func (k *tenant) hideAdmissions() { k.allowOnly("get,list,create", "releases,releaseplans,snapshots") }

func TestReleaseByHandCreatesOneRelease(t *testing.T) {
	t.Parallel()
	k := newUnreleasedTenant(t)
	k.put("Release", "team/another-snapshot", `spec: {snapshot: widget-0, releasePlan: nightly}`, succeeded)
	k.put("Release", "team/another-plan", `spec: {snapshot: widget-1, releasePlan: promotion}`, succeeded)

	done := tasktest.Must(k.releaseByHand(t, ""))
	tasktest.Equal(t, done.Created, true)
	tasktest.Equal(t, done.Release.Spec, konflux.ReleaseSpec{Snapshot: "widget-1", ReleasePlan: "nightly"})
	tasktest.Equal(t, done.Release.Automated(), false)

	again := tasktest.Must(k.releaseByHand(t, ""))
	tasktest.Equal(t, again.Created, false)
	tasktest.Equal(t, again.Release.Name, done.Release.Name)
	tasktest.Equal(t, k.countReleases(), 3)
}

func TestAReleaseThatSucceededOrIsRunningStopsAnother(t *testing.T) {
	each(t, map[string]string{"succeeded": succeeded, "running": running, "new": `status: {}`},
		func(t *testing.T, status string) {
			k := newTenant(t)
			k.Konflux.Patch("Release", status)
			k.put("Release", "team/later", ofWidget, failed, `metadata: {creationTimestamp: "2100-01-01T00:00:00Z"}`)
			done := tasktest.Must(k.releaseByHand(t, ""))
			tasktest.Equal(t, done.Release.Name, "first")
			tasktest.Equal(t, done.Created, false)
			tasktest.Equal(t, k.countReleases(), 2)
		})
}

func TestEachFailureAllowsAnotherRelease(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.Konflux.Patch("Release", `status: {automated: true}`)
	for failures := 1; failures <= 3; failures++ {
		k.Konflux.Patch("Release", failed)
		done := tasktest.Must(k.releaseByHand(t, ""))
		tasktest.Equal(t, done.Created, true)
		tasktest.Equal(t, len(done.Failed), failures)
		tasktest.Equal(t, done.WhyNotAuto, "")
	}
}

func TestASkippedBuildCanBeReleasedByHand(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	skipped := publish.Outcome{Skipped: []publish.Skip{{Component: "widget-main"}}}.Artifacts(false)
	k.Konflux.Patch("Release", `status: {automated: true, artifacts: `+string(skipped)+`}`)
	tasktest.Equal(t, tasktest.Must(k.releaseByHand(t, "")).Created, false) // It is still running.

	k.Konflux.Patch("Release", succeeded)
	done := tasktest.Must(k.releaseByHand(t, ""))
	tasktest.Equal(t, done.Created, true)
	tasktest.Equal(t, done.Failed, nil)

	k.Konflux.Patch("Release", succeeded)
	tasktest.Equal(t, tasktest.Must(k.releaseByHand(t, "")).Created, false)
	tasktest.Equal(t, k.countReleases(), 2)
}

func TestALostReplyMakesNoSecondRelease(t *testing.T) {
	t.Parallel()
	k := newUnreleasedTenant(t)
	var lost atomic.Bool
	k.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && !lost.Swap(true) {
			sandbox.ResetAfter.Inflict(w, r, next)
		}
		next.ServeHTTP(w, r)
	})
	done := tasktest.Must(k.releaseByHand(t, ""))
	tasktest.Equal(t, done.Created, true)
	tasktest.Equal(t, done.Release.UID, k.Konflux.List("Release")[0].GetUID())
	tasktest.Equal(t, k.countReleases(), 1)
}

func TestTheNamesOfManualReleasesFitALabelAndDiffer(t *testing.T) {
	t.Parallel()
	k := newUnreleasedTenant(t)
	k.put("ReleasePlan", "team/second", widgetPlan)
	for _, last := range []string{"a", "b"} {
		snapshot := kube.Ref{Namespace: "team", Name: "v1." + strings.Repeat("s", 59) + last}
		k.put("Snapshot", snapshot.String(), `spec: {application: widget}`)
		for _, plan := range []string{"nightly", "second"} {
			wanted := konflux.ManualRequest{Snapshot: snapshot, Plan: plan}
			done := tasktest.Must(konflux.ReleaseByHand(t.Context(), k.client, wanted))
			if !done.Created || len(done.Release.Name) > 63 || strings.Contains(done.Release.Name, ".") {
				t.Errorf("created is %t for %s", done.Created, done.Release.Name)
			}
		}
	}
}

func TestReleaseByHandFindsTheNightlyPlan(t *testing.T) {
	each(t, map[string]func(*tenant){
		"with auto-release off": func(k *tenant) { k.Konflux.Patch("ReleasePlan", autoReleaseOff) },
		"without its admission": (*tenant).hideAdmissions,
		"beside an unknown plan": func(k *tenant) {
			k.put("ReleasePlan", "team/a", `spec: {application: widget, target: elsewhere}`)
		},
		"beside another application's": func(k *tenant) {
			k.put("ReleasePlan", "team/a", `spec: {application: gadget, target: releng}`)
			k.hideAdmissions()
		},
		"beside one without a target": func(k *tenant) {
			k.put("ReleasePlan", "team/a", `spec: {application: widget}`)
			k.hideAdmissions()
		},
	}, func(t *testing.T, prepare func(*tenant)) {
		k := newUnreleasedTenant(t)
		prepare(k)
		done, err := k.releaseByHand(t, "")
		tasktest.NoError(t, err)
		tasktest.Equal(t, done.Release.Spec.ReleasePlan, "nightly")
	})
}

func TestReleaseByHandDoesNotGuessThePlan(t *testing.T) {
	type doubt struct {
		prepare func(*tenant)
		choices string
	}
	each(t, map[string]doubt{
		"two publish nightlies": {func(k *tenant) {
			k.put("ReleasePlan", "team/second", widgetPlan)
			k.put("ReleasePlan", "team/unknown", `spec: {application: widget, target: elsewhere}`)
		}, "nightly, second, unknown"},
		"two may": {func(k *tenant) {
			k.put("ReleasePlan", "team/second", widgetPlan)
			k.hideAdmissions()
		}, "nightly, second"},
		"the only one publishes something else": {func(k *tenant) {
			k.Konflux.Patch("ReleasePlanAdmission", `spec: {data: null}`)
		}, "nightly"},
		"the only one may be for promotion": {func(k *tenant) {
			k.Konflux.Patch("ReleasePlan", autoReleaseOff)
			k.hideAdmissions()
		}, "nightly"},
		"the only one that auto-releases has no target": {func(k *tenant) {
			for _, file := range []string{"nightly.yaml", "notify.yaml", "snapshot.yaml"} {
				k.Konflux.PutYAML(string(tasktest.ReadFile(t, "testdata/plan-without-target", file)))
			}
			k.hideAdmissions()
		}, "nightly"},
	}, func(t *testing.T, c doubt) {
		k := newUnreleasedTenant(t)
		c.prepare(k)
		_, err := k.releaseByHand(t, "")
		if !errors.Is(err, konflux.ErrWhichPlan) || !strings.HasSuffix(err.Error(), "name one of "+c.choices) {
			t.Errorf("got %v, want a choice of %s", err, c.choices)
		}
		tasktest.Equal(t, k.countReleases(), 0)
	})
}

func TestAPlanWithoutATargetIsUsedOnlyByName(t *testing.T) {
	t.Parallel()
	k := newUnreleasedTenant(t)
	k.Konflux.Patch("ReleasePlan", `spec: {target: null}`)
	_, err := k.releaseByHand(t, "")
	tasktest.ErrorContains(t, err, "no ReleasePlan in team has a target")
	tasktest.Equal(t, tasktest.Must(k.releaseByHand(t, "nightly")).Created, true)
}

func TestReleaseByHandRefusesAReleaseThatWouldFail(t *testing.T) {
	const blocked = `metadata: {labels: {release.appstudio.openshift.io/block-releases: "true"}}`
	each(t, map[string]change{
		"another application": {"Snapshot", `spec: {application: gadget}`, "is for widget, and Snapshot widget-1 is not"},
		"not admitted":        {"ReleasePlanAdmission", `spec: {origin: other}`, "would fail: no ReleasePlanAdmission"},
		"blocked":             {"ReleasePlanAdmission", blocked, "has its label block-releases set to true"},
	}, func(t *testing.T, c change) {
		k := newUnreleasedTenant(t)
		k.Konflux.Patch(c.kind, c.patch)
		_, err := k.releaseByHand(t, "nightly")
		tasktest.ErrorContains(t, err, c.want)
		tasktest.Equal(t, errors.Is(err, konflux.ErrWouldFail), c.kind == "ReleasePlanAdmission")
		tasktest.Equal(t, k.countReleases(), 0)
	})
}

func TestReleaseByHandStopsAtADenial(t *testing.T) {
	type denial struct{ method, path, plan, want string }
	each(t, map[string]denial{
		"Snapshot": {"GET", "/snapshots/widget-1", "", "reading Snapshot team/widget-1"},
		"plan":     {"GET", "/releaseplans/nightly", "nightly", "reading ReleasePlan nightly"},
		"plans":    {"GET", "/releaseplans", "", "listing the ReleasePlans in team"},
		"Releases": {"GET", "/releases", "", "listing the Releases in team"},
		"creation": {"POST", "/releases", "", "creating Release team/widget-1-manual-"},
	}, func(t *testing.T, c denial) {
		k := newUnreleasedTenant(t)
		k.forbid(func(r *http.Request) bool { return r.Method == c.method && strings.HasSuffix(r.URL.Path, c.path) })
		_, err := k.releaseByHand(t, c.plan)
		expect.Reason(t, err, reason.Forbidden, c.want)
		tasktest.Equal(t, k.countReleases(), 0)
	})
}

func TestWhyNotAuto(t *testing.T) {
	type situation struct {
		conditions, plan string
		superseded       bool
	}
	const expression = `metadata: {annotations: {release.appstudio.openshift.io/auto-release: shouldRelease()}}`
	const refused = `, {type: AutoReleased, status: "True", message: Skipping}`
	t.Parallel()
	for want, c := range map[string]situation{
		"it has not finished testing":              {superseded: true},
		"it was superseded by Snapshot widget-2":   {conditions: tested, superseded: true},
		"ReleasePlan nightly has auto-release off": {conditions: tested + refused, plan: autoReleaseOff},
		"integration-service says: Skipping":       {conditions: tested + refused, plan: expression},
		"CEL expression decides: shouldRelease()":  {conditions: tested, plan: expression},
		"that Release has expired":                 {conditions: autoReleased, superseded: true},
		"has not acted on it yet":                  {conditions: tested},
	} {
		k := newUnreleasedTenant(t)
		const spec = `spec: {application: widget}`
		k.put("Snapshot", "team/widget-1", builtAt("1790000001"), spec, `status: {conditions: [`+c.conditions+`]}`)
		if c.superseded {
			k.put("Snapshot", "team/widget-2", builtAt("1790000002"), spec)
		}
		k.Konflux.Patch("ReleasePlan", "{"+c.plan+"}")
		tasktest.Contains(t, tasktest.Must(k.releaseByHand(t, "")).WhyNotAuto, want)
	}
}

func TestAwaitReleaseRidesOutAnOutage(t *testing.T) {
	each(t, map[string]string{"succeeded": succeeded, "failed": failed}, func(t *testing.T, status string) {
		k := newTenant(t)
		const lastFault = 8 // more than the client's own retries
		var requests atomic.Int32
		k.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
			n := requests.Add(1)
			if n > 1 && n <= lastFault {
				http.Error(w, "down", http.StatusServiceUnavailable)
				return
			}
			if n > lastFault {
				k.Konflux.Patch("Release", status)
			}
			next.ServeHTTP(w, r)
		})
		release, err := konflux.AwaitRelease(t.Context(), k.impatientClient(), firstRelease)
		tasktest.NoError(t, err)
		tasktest.Equal(t, release.Finished(), true)
		tasktest.Equal(t, release.Succeeded(), status == succeeded)
	})
}

func TestAwaitReleaseEndsWithItsContext(t *testing.T) {
	each(t, map[string]sandbox.Fault{"hanging": sandbox.Hang, "failing": sandbox.ServerError},
		func(t *testing.T, fault sandbox.Fault) {
			k := newTenant(t)
			ctx, stop := context.WithCancelCause(t.Context())
			defer stop(nil)
			k.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
				stop(errors.New("time is up"))
				fault.Inflict(w, r, next)
			})
			_, err := konflux.AwaitRelease(ctx, k.client, firstRelease)
			tasktest.ErrorContains(t, err, "waiting for Release team/first", "time is up")
			tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)
		})
}

func TestAwaitReleaseDoesNotWaitForOneThatIsGone(t *testing.T) {
	t.Parallel()
	_, err := konflux.AwaitRelease(t.Context(), newUnreleasedTenant(t).client, firstRelease)
	tasktest.Equal(t, apierrors.IsNotFound(err), true)
}
